"""The mixin that gives an ESPnet `Speech2Text` its list."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.integration.attachment import Attachment
from earmark.integration.mixins import Mixin, unmix
from earmark.phrases import PhraseList, Phrases
from earmark.search.biaser import Biaser, correct, decide, examine
from earmark.search.correction.recording import NOTHING, Heard
from earmark.search.correction.result import Correction, write_into
from earmark.search.evidence.ctc import CtcEvidence
from earmark.transcript import Transcript
from earmark_espnet.evidence import ctc_evidence, model_of
from earmark_espnet.hypotheses import DraftText, plain


class BiasedSpeech2Text(Mixin):
    """Adds `phrases=` and `phrases_per_audio=` to ESPnet's calls, and makes the edits in the texts that they return."""

    attachment: Attachment
    reports: dict[int, list[Transcript]]  # where `reporting` gathers each thread's transcripts
    _heard: Heard = NOTHING  # in the earlier windows of the long recording in hand
    _depth = 0  # of calls within calls, as ESPnet's methods use each other
    _row_lists: dict[int, Biaser] | None = None  # of the batch in progress, by the address of each row's samples

    def __call__(self, speech: Any, *args: Any, phrases: Phrases = None, **kwargs: Any) -> Any:
        if isinstance(speech, list | tuple):
            if isinstance(phrases, list) and phrases and all(isinstance(own, list | PhraseList) for own in phrases):
                phrases, kwargs["phrases_per_audio"] = None, phrases  # espnet3 batches a dataset's field like this
            return self.batch_decode(speech, *args, phrases=phrases, **kwargs)
        return self._run(lambda: self._with_lists_of([speech], self.stock.__call__, speech, *args, **kwargs), phrases)

    def batch_decode(
        self,
        speech: Any,
        speech_lengths: Any = None,
        *args: Any,
        phrases: Phrases = None,
        phrases_per_audio: Sequence[Phrases] | None = None,
        **kwargs: Any,
    ) -> Any:
        """ESPnet sorts a batch, halves it, or takes it row by row. In each case a row finds its list by its samples."""

        def decode_alone(row: torch.Tensor) -> Any:
            return self._with_lists_of([row], self.stock.batch_decode, row[None], None, *args, **kwargs)[0]

        if phrases_per_audio is None:
            return self._run(lambda: self.stock.batch_decode(speech, speech_lengths, *args, **kwargs), phrases)
        if isinstance(speech, list | tuple):
            waves = [torch.as_tensor(wave).reshape(-1) for wave in speech]
            speech, speech_lengths = pad_sequence(waves, batch_first=True), [len(wave) for wave in waves]
        speech = torch.as_tensor(speech).to(getattr(torch, self.dtype)).contiguous()
        with self.attachment.call(phrases, phrases_per_audio) as call:
            self._row_lists = dict(zip((row.data_ptr() for row in speech), call.biasers(len(speech)), strict=True))
            try:
                if getattr(self, "ctc_only", False):  # ESPnet would search the rows in turn, with only their frames
                    return self._run(lambda: [decode_alone(row) for row in speech])
                return self._run(lambda: self.stock.batch_decode(speech, speech_lengths, *args, **kwargs))
            finally:
                del self._row_lists

    def best_path(self, *args: Any, phrases: Phrases = None, **kwargs: Any) -> Any:
        return self._run(lambda: self.stock.best_path(*args, **kwargs), phrases)

    def decode_window(self, *args: Any, phrases: Phrases = None, **kwargs: Any) -> Any:
        return self._run(lambda: self.stock.decode_window(*args, **kwargs), phrases)

    def decode_long(self, *args: Any, phrases: Phrases = None, **kwargs: Any) -> Any:
        with self.attachment.call(phrases):
            return self.stock.decode_long(*args, **kwargs)

    def iter_long(self, *args: Any, phrases: Phrases = None, **kwargs: Any) -> Iterator[tuple[float, float, str]]:
        """Each window may be prompted with the one before, so ESPnet sees only drafts."""
        listed = None if phrases is None else PhraseList.of(phrases)
        utterances, heard = self.stock.iter_long(*args, **kwargs), NOTHING

        def advance() -> Any:
            nonlocal heard
            with self.attachment.deferring():
                self._heard = heard
                try:
                    return next(utterances, None)
                finally:
                    heard = vars(self).pop("_heard")

        while utterance := self._run(advance, listed):
            yield utterance

    def _run(self, decode: Callable[[], Any], phrases: Phrases = None) -> Any:
        with self.attachment.call(phrases):
            self._depth += 1
            try:
                results = decode()
            finally:
                self._depth -= 1
            return results if self._depth else self._written(results)

    def _written(self, result: Any) -> Any:
        """Any of ESPnet's results, with each draft's transcript in its place."""
        if isinstance(result, DraftText):
            if result.is_reported and threading.get_ident() in self.reports:
                self.reports[threading.get_ident()].append(result.transcript)
            return result.transcript.text
        return type(result)(map(self._written, result)) if type(result) in (list, tuple) else result

    def _with_lists_of(self, rows: Sequence[Any], decode: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self._row_lists is None:
            return decode(*args, **kwargs)
        with self.attachment.holding([self._row_lists[row.data_ptr()] for row in rows]):
            return decode(*args, **kwargs)

    # The rest stand in for ESPnet's own steps.

    def _batch_decode_padded(self, speech: torch.Tensor, speech_lengths: torch.Tensor) -> Any:
        longest_first = [speech[row] for row in torch.sort(speech_lengths, descending=True)[1]]
        return self._with_lists_of(longest_first, self.stock._batch_decode_padded, speech, speech_lengths)

    def _hyps_to_results(self, hypotheses: list[Any]) -> list[Any]:
        return _results(self.stock._hyps_to_results, hypotheses)

    def assemble_hyps(self, hypotheses: list[Any]) -> list[Any]:
        return _results(self.stock.assemble_hyps, hypotheses)

    def _window_utterances(self, *args: Any, **kwargs: Any) -> tuple[list[Any], int]:
        utterances, next_start = self.stock._window_utterances(*args, **kwargs)
        with self.attachment.call() as call:
            assert call.deferred
            (correction,) = decide(examine(call.deferred[-1:], [call.shared]), self._heard)
            self._heard = self._heard.joined([correction.heard])
        transcripts = write_into([text for *_, text in utterances], [correction])
        pairs = zip(utterances, transcripts, strict=True)
        return [(start, end, DraftText.of(transcript)) for (start, end, _), transcript in pairs], next_start

    def _collapse_ctc_path(self, enc: torch.Tensor) -> list[Any]:
        (drafted,) = self.stock._collapse_ctc_path(enc)
        correction = self._correct_best_path(ctc_evidence(model_of(self), [enc]))
        edited = (drafted[0], self.converter.ids2tokens(correction.tokens), correction.tokens, *drafted[3:])
        return [_with_texts(edited, drafted, correction, is_best=True)]

    def _decode_long_ctc(self, *args: Any, **kwargs: Any) -> str:
        log_probs, stock = self.ctc_log_probs(*args, **kwargs), copy.copy(self)
        unmix(stock)
        stock.ctc_log_probs = lambda *_, **__: log_probs  # type: ignore[attr-defined]
        correction = self._correct_best_path(CtcEvidence(lambda: [np.asarray(log_probs)], model_of(self).blank_id))
        return DraftText.of(write_into([stock._decode_long_ctc(*args, **kwargs)], [correction])[0])

    def _correct_best_path(self, evidence: CtcEvidence) -> Correction:
        draft = evidence.greedy_draft(self.attachment.vocabulary)
        with self.attachment.call() as call:
            return correct([draft], call.biasers(1))[0]


def _results(convert: Callable[[list[Any]], list[Any]], hypotheses: list[Any]) -> list[Any]:
    """ESPnet's entries of texts, tokens and a hypothesis."""
    if not any(hasattr(hypothesis, "correction") for hypothesis in hypotheses):
        return convert(hypotheses)
    edited, drafted = convert([*map(plain, hypotheses)]), convert([each.drafted for each in hypotheses])
    return [
        _with_texts(edited[rank], drafted[rank], hypothesis.correction, is_best=rank == 0)
        for rank, hypothesis in enumerate(hypotheses)
    ]


def _with_texts(edited: tuple[Any, ...], drafted: tuple[Any, ...], correction: Correction, is_best: bool) -> Any:
    """An entry may have its text twice, with its special tokens and then without. The last is the one reported."""
    entry, places = list(edited), [place for place, part in enumerate(drafted) if isinstance(part, str)]
    for place in places:
        (transcript,) = write_into([drafted[place]], [correction])
        entry[place] = DraftText.of(transcript, is_best and place == places[-1])
    return tuple(entry)
