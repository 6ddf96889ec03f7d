"""The mixin that gives a NeMo model its list."""

import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nemo.utils.get_rank import is_global_rank_zero
from omegaconf import DictConfig, open_dict

from earmark.block import write_block
from earmark.errors import EarmarkError
from earmark.mixins import Mixin
from earmark.phrases import PhraseList, Phrases
from earmark.search.attachment import Attachment
from earmark_nemo import streaming
from earmark_nemo.decoding import bias_decodings, current_decoding
from earmark_nemo.hypotheses import respell_merged
from earmark_nemo.tokens import vocabulary_of

BLOCK = "biasing"
SUBMODULE = "biasing_adapter"  # of a model whose adapter is learning
MEMBER = "earmark_adapter"  # of a .nemo file
INSIDE = f"nemo:{MEMBER}"


class BiasedModel(Mixin):
    """Adds `phrases=` and `phrases_per_audio=` to NeMo's calls. The work is done in the model's decodings."""

    attachment: Attachment
    injection: Any  # a trained adapter, or None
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
        """The file holds the list itself, and the adapter as a member that stock NeMo passes over."""
        before, options = self.cfg.get(BLOCK), self.attachment.options.updated({"adapter": self.injection and INSIDE})
        learning = self._modules.pop(SUBMODULE, None)
        with open_dict(self.cfg):
            self.cfg[BLOCK] = write_block(self.attachment.phrases, options)
        try:
            self.stock.save_to(save_path)
        finally:
            self._modules.update({SUBMODULE: learning} if learning else {})
            with open_dict(self.cfg):
                self.cfg.pop(BLOCK) if before is None else self.cfg.update({BLOCK: before})
        if self.injection and is_global_rank_zero():
            with tempfile.TemporaryDirectory() as folder, tarfile.open(Path(save_path).expanduser(), "a") as archive:
                self.injection.save(Path(folder))
                archive.add(folder, MEMBER)
