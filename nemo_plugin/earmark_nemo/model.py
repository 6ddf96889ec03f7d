"""The mixin that gives a NeMo model its list."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nemo.utils.get_rank import is_global_rank_zero
from omegaconf import DictConfig, open_dict

from earmark.integration.attachment import Attachment
from earmark.integration.block import write_block
from earmark.integration.mixins import Mixin
from earmark.options import Options
from earmark.phrases import Phrases
from earmark.search.biaser import Biaser
from earmark_nemo import archive, manifests, streaming
from earmark_nemo.batches import BatchSteps
from earmark_nemo.decoding import BiasedCTC, bias_decodings, check_strategy, current_decoding
from earmark_nemo.tokens import vocabulary_of

BLOCK = "biasing"
SUBMODULE = "biasing_adapter"  # of a model whose adapter is learning
INSIDE = f"nemo:{archive.MEMBER}"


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
        rows = manifests.rows_of(audio)
        with self.attachment.call(phrases, manifests.lists_of(rows, phrases_per_audio)) as call:
            if call.own is not None and archive.aligner_of(self) is not None:
                # Canary cuts a recording into chunks, which then fill a batch.
                recordings = audio if isinstance(audio, list | tuple) else [audio]
                alone = manifests.one_at_a_time(rows) if rows else ([recording] for recording in recordings)
                pairs = zip(alone, call.biasers(len(rows or recordings)), strict=True)
                return [self._transcribe_alone(one, biaser, *args, **kwargs) for one, biaser in pairs]
            return self._transcribe_in_batches(audio, call.own, *args, **kwargs)

    def _transcribe_alone(self, audio: Any, biaser: Biaser, *args: Any, **kwargs: Any) -> Any:
        with self.attachment.holding([biaser]):
            return self._transcribe_in_batches(audio, None, *args, **kwargs)[0]

    def _transcribe_in_batches(self, audio: Any, own: Sequence[Biaser] | None, *args: Any, **kwargs: Any) -> Any:
        with (steps := BatchSteps(self, own)).installed():
            results = self.stock.transcribe(audio, *args, **kwargs)
        if archive.aligner_of(self) is not None:
            steps.report_joined(results)
        return results

    def conformer_stream_step(
        self, *args: Any, phrases: Phrases = None, phrases_per_audio: Sequence[Phrases] | None = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        given = inspect.signature(self.stock.conformer_stream_step).bind(*args, **kwargs).arguments
        decoding, rows = current_decoding(self), len(given["processed_signal"])
        with self.attachment.call(phrases, phrases_per_audio) as call:
            biasers = call.biasers(rows)
            if not any(biaser.phrases for biaser in biasers):
                with self.attachment.holding(biasers[:1]):  # NeMo decodes a CTC model's rows one by one
                    return self.stock.conformer_stream_step(**given)
            check_strategy(decoding)
            if isinstance(decoding, BiasedCTC):
                return streaming.step_ctc(self.stock.conformer_stream_step, decoding, biasers, given)
            # A transducer keeps its stream if it sees that there is one.
            given["previous_hypotheses"] = given.get("previous_hypotheses") or [None] * rows
            return self.stock.conformer_stream_step(**given)

    def __setattr__(self, name: str, value: Any) -> None:
        """NeMo builds a new decoding for a new strategy, for timestamps and for a new vocabulary."""
        super().__setattr__(name, value)
        if name in ("decoding", "ctc_decoding"):
            self.attachment.vocabulary = vocabulary_of(value)
            bias_decodings(self, self.attachment)

    def save_to(self, save_path: str) -> None:
        """The file holds the list itself, and the adapter as a member that stock NeMo passes over."""
        before, options = self.cfg.get(BLOCK), self.attachment.options.updated({"adapter": self.injection and INSIDE})
        path, learning = Path(save_path).expanduser(), self._modules.pop(SUBMODULE, None)
        is_stock = not self.attachment.phrases and options == Options()  # as under the launcher, with no list
        with open_dict(self.cfg):
            self.cfg.pop(BLOCK, None)
            self.cfg.update(
                {} if is_stock and before is None else {BLOCK: write_block(self.attachment.phrases, options)}
            )
        try:
            with archive.keeping_aligner(path, self):
                self.stock.save_to(save_path)
        finally:
            self._modules.update({SUBMODULE: learning} if learning else {})
            with open_dict(self.cfg):
                self.cfg.pop(BLOCK, None) if before is None else self.cfg.update({BLOCK: before})
        self.attachment.was_used = True
        if self.injection and is_global_rank_zero():
            archive.add_adapter(path, self.injection)
