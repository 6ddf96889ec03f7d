"""Whisper behind `earmark.load`: one language for a whole recording, and times for its words."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import torch

from earmark.integration.backend import Backend, Piece
from earmark.integration.discovery import ModelSource
from earmark.integration.hub import choose_device
from earmark.phrases import PhraseList
from earmark.search.correction.draft import Draft
from earmark.search.evidence.alignment import warp
from earmark_espnet.attaching import attach
from earmark_espnet.whisper import WhisperSpeech2Text

FRAME = 0.02  # seconds
PIECE = 20.0  # seconds. On joined utterances of dev-other, pieces of 30 s added 1.7 to whisper-tiny.en's WER.
SURE = 0.9  # the chance of a language at which no further piece is listened to for it
MAX_LANGUAGE_PIECES = 8  # each is kept, encoded, until the language is known

Encoded = tuple[Piece, torch.Tensor]  # with its (frames, size)


class WhisperBackend(Backend):
    piece = PIECE

    def __init__(self, speech2text: Any) -> None:
        model = speech2text.asr_model
        super().__init__(model.token_list, speech2text.attachment)
        self.speech2text, self.encoder, self.decoder = speech2text, model.encoder, model.decoder
        self.language = speech2text.language

    def draft(self, samples: np.ndarray, phrases: PhraseList) -> Draft:
        return next(self.drafts([Piece(0.0, samples, phrases)]))

    def drafts(self, pieces: Iterable[Piece]) -> Iterator[Draft]:
        encoded: Iterator[Encoded] = ((piece, self._encode(piece.samples)) for piece in pieces)
        language = self.language
        if language is None:
            language, opening = self._detect_language(encoded)
            encoded = chain(opening, encoded)
        for piece, frames in encoded:
            yield self._decode(piece, frames, language)

    @torch.no_grad()
    def _encode(self, samples: np.ndarray) -> torch.Tensor:
        wave = torch.from_numpy(samples)[None].to(self.speech2text.device)
        with self.attachment.call([]):
            return self.speech2text.asr_model.encode(wave, torch.tensor([len(samples)], device=wave.device))[0][0]

    def _detect_language(self, encoded: Iterator[Encoded]) -> tuple[str, list[Encoded]]:
        """By the first pieces, which it also returns. Music or silence at the start has almost no vote."""
        codes, opening = list(self.speech2text.tokenizer.languages), []
        votes = torch.zeros(len(codes))
        for piece, frames in islice(encoded, MAX_LANGUAGE_PIECES):
            opening.append((piece, frames))
            with self.attachment.call([]):
                chances = self.speech2text.language_log_probs(frames)[0].exp().cpu()
                speech = 1 - self.decoder.no_speech(self.decoder.project_once(frames))
            votes += speech * chances
            if speech * chances[votes.argmax()] > SURE:
                break
        return codes[votes.argmax()], opening

    @torch.no_grad()
    def _decode(self, piece: Piece, frames: torch.Tensor, language: str) -> Draft:
        with self.attachment.deferring(piece.phrases) as drafts:
            self.speech2text.language = language
            try:
                self.speech2text.beam_search(x=frames)
            finally:
                self.speech2text.language = self.language
            (draft,), tokenizer = drafts, self.speech2text.tokenizer
            draft.text = tokenizer.tokens2text(tokenizer.ids2tokens(draft.tokens))
            draft.times = self._times(draft, frames, len(piece.samples) / self.sample_rate)
        return draft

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
