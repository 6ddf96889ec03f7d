"""The mixin that gives a NeMo model its list."""

from collections.abc import Sequence
from typing import Any

from nemo.collections.asr.models import ASRModel
from omegaconf import DictConfig, OmegaConf, open_dict

from earmark.block import read_block, write_block
from earmark.errors import EarmarkError
from earmark.mixins import Mixin, mix, unmix
from earmark.phrases import PhraseList, Phrases
from earmark.search.attachment import Attachment
from earmark_nemo import streaming
from earmark_nemo.decoding import bias_decodings, check_strategy, current_decoding, decodings_of
from earmark_nemo.hypotheses import respell_merged
from earmark_nemo.tokens import vocabulary_of

BLOCK = "biasing"


class BiasedModel(Mixin):
    """Adds `phrases=` and `phrases_per_audio=` to NeMo's calls. The work is done in the model's decodings."""

    attachment: Attachment
    cfg: DictConfig

    def transcribe(
        self,
        audio: Any,
        *args: Any,
        phrases: Phrases = None,
        phrases_per_audio: Sequence[Phrases] | None = None,
        **kwargs: Any,
    ) -> Any:
        merges_chunks = getattr(self, "timestamps_asr_model", None) is not None  # Canary cuts up a long recording
        if merges_chunks and phrases_per_audio is not None:
            recordings = audio if isinstance(audio, list | tuple) else [audio]
            if len(recordings) != len(phrases_per_audio):
                raise EarmarkError(f"phrases_per_audio must hold a list for each of the {len(recordings)} recordings")
            shared = PhraseList.of(phrases)
            return [
                self.transcribe([one], *args, phrases=shared + own, **kwargs)[0]
                for one, own in zip(recordings, phrases_per_audio, strict=True)
            ]
        with self.attachment.call(phrases, phrases_per_audio) as call:
            results = self.stock.transcribe(audio, *args, **kwargs)
        return respell_merged(results, call.shared) if merges_chunks else results

    def conformer_stream_step(
        self, *args: Any, phrases: Phrases = None, phrases_per_audio: Sequence[Phrases] | None = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        with self.attachment.call(phrases, phrases_per_audio) as call:
            return streaming.step(self.stock.conformer_stream_step, current_decoding(self), call, args, kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        """NeMo builds a new decoding for a new strategy, for timestamps and for a new vocabulary."""
        super().__setattr__(name, value)
        if name in ("decoding", "ctc_decoding"):
            self.attachment.vocabulary = vocabulary_of(value)
            bias_decodings(self, self.attachment)

    def save_to(self, save_path: str) -> None:
        """The file holds the list itself."""
        before = self.cfg.get(BLOCK)
        with open_dict(self.cfg):
            self.cfg[BLOCK] = write_block(self.attachment.phrases, self.attachment.options)
        try:
            self.stock.save_to(save_path)
        finally:
            with open_dict(self.cfg):
                self.cfg.pop(BLOCK) if before is None else self.cfg.update({BLOCK: before})


def attach(model: ASRModel, phrases: Phrases = None, **options: Any) -> ASRModel:
    """Bias a model in place. Arguments take the place of the values in `model.cfg.biasing`, if it has that block."""
    decodings = decodings_of(model)
    if not decodings:
        raise EarmarkError(f"cannot bias {type(model).__name__}: it is no CTC, transducer or Canary model of NeMo")
    block = model.cfg.get(BLOCK)
    listed, settings = read_block(
        OmegaConf.to_object(block) if OmegaConf.is_config(block) else block, phrases, **options
    )
    if settings.prompt or settings.context:
        raise EarmarkError("NeMo's models take no text in their prompt: leave out the options prompt and context")
    check_strategy(current_decoding(model))
    model.attachment = Attachment(listed, vocabulary_of(decodings[0]), settings)
    mix(model, BiasedModel)
    bias_decodings(model, model.attachment)
    return model


def detach(model: ASRModel) -> ASRModel:
    """The stock model again."""
    for target in (*decodings_of(model), model):
        unmix(target)
        for name in ("attachment", "ctc_head"):
            vars(target).pop(name, None)
    return model
