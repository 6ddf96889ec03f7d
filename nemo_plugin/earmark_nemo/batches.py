"""The two steps that `transcribe` takes for each batch, with that batch's lists in hand."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from earmark.integration.attachment import wrong_count
from earmark.integration.mixins import overriding
from earmark.search.biaser import Biaser, decide, examine
from earmark.search.correction.result import write_into
from earmark.transcript import Transcript
from earmark_nemo import hypotheses

HOOKS = ("_transcribe_forward", "_transcribe_output_processing")


class BatchSteps:
    """For one call. A batch is paired with its lists as it leaves the loader, and they go on with its outputs."""

    def __init__(self, model: Any, own: Sequence[Biaser] | None) -> None:
        self.model, self.attachment, self.own = model, model.attachment, own
        self.loaded = 0  # recordings
        self.transcripts: list[Transcript] = []  # that were written after NeMo had rebuilt their texts

    @contextmanager
    def installed(self) -> Iterator[None]:
        with overriding(self.model, **dict(zip(HOOKS, (self.forward, self.process), strict=True))):
            yield
        if self.own is not None and self.loaded != len(self.own):
            raise wrong_count(len(self.own), self.loaded)

    def forward(self, batch: Any, config: Any) -> tuple[Any, list[Biaser]]:
        with self.attachment.call() as call:
            biasers = [call.shared] if self.own is None else self._lists_of(batch, self.own)
        with self.attachment.holding(biasers):
            return self.model.stock._transcribe_forward(batch, config), biasers

    def process(self, forwarded: tuple[Any, list[Biaser]], config: Any) -> Any:
        outputs, biasers = forwarded
        # Canary writes its text anew when it takes out its time tokens, and when it joins a recording's chunks.
        is_canary, is_chunked = hasattr(config, "enable_chunking"), getattr(config, "enable_chunking", False)
        rebuilds_text = is_chunked or (is_canary and config.timestamps in (True, "yes", "timestamp", "1"))
        with self.attachment.holding(biasers) as call:
            if not (rebuilds_text and any(biaser.phrases for biaser in biasers)):
                return self.model.stock._transcribe_output_processing(outputs, config)
            with self.attachment.deferring() as drafts:
                results = self.model.stock._transcribe_output_processing(outputs, config)
            examined = examine(drafts, call.biasers(len(drafts)))
        by_result = [decide(examined)] if is_chunked else [decide([candidates]) for candidates in examined]
        for result, own in zip(results, by_result, strict=True):
            for hypothesis in hypotheses.nbest_of(result):
                self.transcripts += write_into([hypothesis.text.strip() if is_chunked else hypothesis.text], own)
                hypotheses.write(hypothesis, self.transcripts[-1])
        return results

    def _lists_of(self, batch: Any, own: Sequence[Biaser]) -> list[Biaser]:
        rows = len(batch.audio if hasattr(batch, "audio") else batch[0])
        first, self.loaded = self.loaded, self.loaded + rows
        if self.loaded > len(own):
            raise wrong_count(len(own), f"{self.loaded} or more")
        return list(own[first : self.loaded])

    def report_joined(self, results: Sequence[Any]) -> None:
        """Canary joins the hours of a recording last of all, into a new hypothesis that has only their texts."""
        parts = (part for part in self.transcripts if part.text)
        for result in results:
            if isinstance(result, list) or hasattr(result, "matches"):
                continue
            whole = Transcript("")
            while len(whole.text) < len(result.text) and (part := next(parts, None)):
                whole = Transcript.join([whole, part])
            hypotheses.write(result, whole if self.transcripts else Transcript(result.text, draft=result.text))
