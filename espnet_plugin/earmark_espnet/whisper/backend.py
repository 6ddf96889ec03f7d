"""Whisper behind `earmark.load`, which goes through a recording as its authors do (Radford et al. 2022, section 4.5).

Each window is decoded with timestamps, prompted with the draft so far, and the next one starts where its last whole
segment ended.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch

from earmark.integration.backend import Backend
from earmark.integration.discovery import ModelSource
from earmark.integration.hub import choose_device
from earmark.integration.pieces import Piece, Recording
from earmark.phrases import PhraseList
from earmark.search.correction.draft import Draft
from earmark.search.evidence.alignment import warp
from earmark.search.first_pass import is_loop
from earmark_espnet.attaching import attach
from earmark_espnet.whisper import WhisperSpeech2Text
from earmark_espnet.whisper.rules import was_sampled
from earmark_espnet.whisper.timestamps import FRAME

SURE = 0.9  # the chance of a language at which no further window is listened to for it
MAX_LANGUAGE_WINDOWS = 4  # after the first: two minutes
UNTIMED_PIECE = 20.0  # seconds. On joined utterances of dev-other, pieces of 30 s added 1.7 to whisper-tiny.en's WER.


class _Decoded(NamedTuple):
    piece: Piece  # the part that was transcribed
    draft: Draft
    previous: list[int]  # the tokens to prompt the next window with


class WhisperBackend(Backend):
    piece = UNTIMED_PIECE

    def __init__(self, speech2text: Any) -> None:
        model = speech2text.asr_model
        super().__init__(model.token_list, speech2text.attachment)
        self.speech2text, self.tokenizer = speech2text, speech2text.tokenizer
        self.encoder, self.decoder = model.encoder, model.decoder
        self.decoder.may_write_times = True
        self._chances_of_window = lru_cache(maxsize=MAX_LANGUAGE_WINDOWS)(self._listen_for_language)

    def draft(self, samples: np.ndarray, phrases: PhraseList) -> Draft:
        """Of one window by itself, without timestamps."""
        frames = self._encode(samples)
        return self._decode(Piece(0.0, samples, phrases), frames, self.speech2text.language, [], timed=False).draft

    def drafts(self, recording: Recording) -> Iterator[tuple[Piece, Draft]]:
        language, previous = self.speech2text.language, list[int]()
        # The adapters learned without timestamps, so with one of them a recording is cut at its pauses.
        timed = not (self.speech2text.adapted and recording.phrases)
        for piece in recording.windows(self.window) if timed else recording.pieces(self.window, self.piece):
            frames = self._encode(piece.samples)
            language = language or self._detect_language(frames, recording)
            heard, draft, previous = self._decode(piece, frames, language, previous, timed)
            recording.put_back(piece.samples[len(heard.samples) :])
            yield heard, draft

    @torch.no_grad()
    def _encode(self, samples: np.ndarray) -> torch.Tensor:
        """(frames, size)"""
        wave = torch.from_numpy(samples)[None].to(self.speech2text.device)
        with self.attachment.call([]):
            return self.speech2text.asr_model.encode(wave, torch.tensor([len(samples)], device=wave.device))[0][0]

    def _detect_language(self, frames: torch.Tensor, recording: Recording) -> str | None:
        """By a window and, until that is sure, by those near it. None if it has no speech, as with music."""
        if (votes := self._language_chances(frames)) is None:
            return None
        for samples in recording.nearby(MAX_LANGUAGE_WINDOWS, self.window) if votes.max() <= SURE else ():
            if (chances := self._chances_of_window(samples.tobytes())) is not None:
                votes += chances
                if chances[votes.argmax()] > SURE:
                    break
        return list(self.tokenizer.languages)[votes.argmax()]

    def _listen_for_language(self, samples: bytes) -> torch.Tensor | None:
        return self._language_chances(self._encode(np.frombuffer(samples, np.float32).copy()))

    def _language_chances(self, frames: torch.Tensor) -> torch.Tensor | None:
        with self.attachment.call([]):
            is_silent = self.decoder.is_silent(self.decoder.project_once(frames))
            return None if is_silent else self.speech2text.language_log_probs(frames)[0].exp()

    @torch.no_grad()
    def _decode(
        self, piece: Piece, frames: torch.Tensor, language: str | None, previous: list[int], timed: bool
    ) -> _Decoded:
        options, search = self.attachment.options, self.speech2text.beam_search
        has_own_prompt = options.context or (options.prompt and piece.phrases)
        context = self.tokenizer.previous_tokens(previous) if previous and timed and not has_own_prompt else []
        with self.attachment.deferring(piece.phrases) as drafts:
            language = language or self.speech2text.likeliest_languages(frames)[0]
            search.set_hyp_primer(context + self.tokenizer.prompt(language, timestamps=timed))
            best = search.forward(x=frames)[0]
            tokens, resume = self.decoder.timestamps.finished(drafts[0].tokens, len(piece.samples) / self.sample_rate)
            if resume is not None:
                piece = piece._replace(samples=piece.samples[: round(resume * self.sample_rate)])
            draft = self._of_words(drafts[0], tokens, language)
            draft.times = self._times(draft, frames, len(piece.samples) / self.sample_rate)
        went_wrong = was_sampled(best) or is_loop(draft.text)  # and must not lead the next window astray
        return _Decoded(piece, draft, [] if went_wrong else context[1:] + tokens)

    def _of_words(self, draft: Draft, tokens: list[int], language: str) -> Draft:
        """Without times, as a phrase may span two segments, and without the previous text, whose misspellings would
        vouch for themselves.
        """
        words = [token for token in tokens if token < self.decoder.eos]
        text = self.tokenizer.tokens2text(self.tokenizer.ids2tokens(words))
        return replace(draft, text=text, tokens=words, prompt=self.tokenizer.prompt(language), language=language)

    def _times(self, draft: Draft, frames: torch.Tensor, seconds: float) -> np.ndarray | None:
        """By the heads that follow the audio, as Whisper's authors do it."""
        if not draft.tokens:
            return None
        weights = self.decoder.attention(self.decoder.project_once(frames), [*draft.prompt, *draft.tokens])
        weights = weights[:, len(draft.prompt) - 1 :, : max(round(seconds / FRAME), 1)]  # (heads, tokens + 1, frames)
        if weights.shape[1] != len(draft.tokens) + 1:
            return None
        scaled = (weights - weights.mean(1, keepdim=True)) / weights.std(1, keepdim=True).clamp(min=1e-9)
        starts = warp(scaled.mean(0).cpu().numpy()) * FRAME
        return np.array([starts[:-1], starts[1:]]).T


def load(source: ModelSource, beam: int, device: str | None, options: dict[str, Any]) -> WhisperBackend:
    speech2text = WhisperSpeech2Text(source.name, options.get("language"), beam, device=choose_device(device))
    return WhisperBackend(attach(speech2text, **{**options, "language": speech2text.language}))
