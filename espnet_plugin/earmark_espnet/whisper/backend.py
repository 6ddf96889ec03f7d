"""Whisper behind `earmark.load`, which goes through a recording as its authors do (Radford et al. 2022, section 4.5).

Each window is decoded with timestamps, prompted with the draft so far, and the next one starts where its last whole
segment ended. So a batch has one window of each of its recordings.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.integration.backend import GPU_BATCH, BatchingBackend
from earmark.integration.discovery import ModelSource
from earmark.integration.hub import choose_device
from earmark.integration.pieces import Piece, Recording
from earmark.search.correction.draft import Draft
from earmark.search.evidence.alignment import warp
from earmark.search.first_pass import is_loop
from earmark_espnet.attaching import attach
from earmark_espnet.whisper import WhisperSpeech2Text
from earmark_espnet.whisper.cache import CrossAttentionCache
from earmark_espnet.whisper.forcing import attention
from earmark_espnet.whisper.rules import was_sampled
from earmark_espnet.whisper.timestamps import FRAME

SURE = 0.9  # the chance of a language at which no further window is listened to for it
MAX_LANGUAGE_WINDOWS = 4  # after the first: two minutes
CPU_BATCH, CPU_CACHE_BYTES = 8, 10**9  # by default at most that many windows, whose keys and values take at most that
UNTIMED_PIECE = 20.0  # seconds. On joined utterances of dev-other, pieces of 30 s added 1.7 to whisper-tiny.en's WER.


class _Carried(NamedTuple):
    """From one window of a recording to the next."""

    language: str | None = None
    previous: Sequence[int] = ()  # the tokens to prompt it with


class _Decoded(NamedTuple):
    piece: Piece  # the part that was transcribed
    draft: Draft
    carried: _Carried


class WhisperBackend(BatchingBackend):
    piece, is_sequential = UNTIMED_PIECE, True

    def __init__(self, speech2text: Any) -> None:
        model = speech2text.asr_model
        super().__init__(model.token_list, speech2text.attachment)
        self.speech2text, self.tokenizer = speech2text, speech2text.tokenizer
        self.encoder, self.decoder = model.encoder, model.decoder
        self.decoder.may_write_times = True
        self._chances_of_window = lru_cache(maxsize=MAX_LANGUAGE_WINDOWS)(self._listen_for_language)
        config = self.decoder.decoder.config
        window_bytes = 2 * 4 * config.decoder_layers * config.max_source_positions * config.d_model
        on_cpu = min(max(CPU_CACHE_BYTES // window_bytes, 1), CPU_BATCH)
        self.batch_size = on_cpu if self.decoder.output.weight.is_cpu else GPU_BATCH

    def cast(self, dtype: torch.dtype) -> None:
        for module in filter(None, (self.encoder, self.decoder, self.speech2text.adapted)):
            module.to(dtype)

    def pieces(self, recording: Recording) -> Iterator[Piece]:
        return recording.windows(self.window) if self._is_timed(recording) else super().pieces(recording)

    @torch.no_grad()
    def draft_batch(self, pieces: Sequence[Piece]) -> list[tuple[Piece, Draft]]:
        """A recording is changed only once all has gone well, so a batch that fails can be tried again in parts."""
        alike: dict[object, list[int]] = {}
        for number, piece in enumerate(pieces):
            alike.setdefault(self._kind_of_search(number, piece), []).append(number)
        decoded: dict[int, _Decoded] = {}
        with self.attachment.call([]):
            for numbers in alike.values():
                decoded.update(zip(numbers, self._decode([pieces[number] for number in numbers]), strict=True))
        for number, piece in enumerate(pieces):
            piece.recording.carried = decoded[number].carried
            piece.recording.put_back(piece.samples[len(decoded[number].piece.samples) :])
        return [decoded[number][:2] for number in range(len(pieces))]

    def _is_timed(self, recording: Recording) -> bool:
        """Without timestamps, a recording is cut at its pauses."""
        adapted = self.speech2text.adapted
        return not (adapted and recording.phrases) or adapted.takes_times

    def _has_own_prompt(self, piece: Piece) -> bool:
        options = self.attachment.options
        return bool(options.context or (options.prompt and piece.phrases))

    def _kind_of_search(self, number: int, piece: Piece) -> object:
        """Pieces of one kind can be searched together. Usually that is all of them."""
        options = self.attachment.options
        if options.prompt or options.context:
            return number
        lists_steer = not options.verify or self.speech2text.adapted is not None
        return self._is_timed(piece.recording), bool(piece.phrases) and lists_steer

    def _encode(self, waves: Sequence[np.ndarray]) -> torch.Tensor:
        """(waves, frames, size)"""
        padded = pad_sequence([torch.from_numpy(wave) for wave in waves], batch_first=True)
        return self.encoder(padded, torch.tensor([len(wave) for wave in waves]))[0]

    def _decode(self, pieces: Sequence[Piece]) -> list[_Decoded]:
        frames, search = self._encode([piece.samples for piece in pieces]), self.speech2text.beam_search
        audio, is_timed = self.decoder.project_once(frames), self._is_timed(pieces[0].recording)
        carried = [self._carried_to(piece, audio.only([row])) for row, piece in enumerate(pieces)]
        is_known = all(each.language for each in carried)
        likeliest = [] if is_known else self.speech2text.likeliest_languages(frames)
        languages = [each.language or likeliest[row] for row, each in enumerate(carried)]
        contexts: list[list[int]] = [
            self.tokenizer.previous_tokens(each.previous) if each.previous else [] for each in carried
        ]
        primers = [
            context + self.tokenizer.prompt(language, timestamps=is_timed)
            for context, language in zip(contexts, languages, strict=True)
        ]
        longest = max(map(len, primers))
        search.set_hyp_primer([[self.decoder.eos] * (longest - len(primer)) + primer for primer in primers])
        with self.attachment.deferring([piece.phrases for piece in pieces]) as drafts:
            results = search.forward(x=frames)

        decoded = []
        for row, piece in enumerate(pieces):
            tokens, resume = self.decoder.timestamps.finished(drafts[row].tokens, len(piece.samples) / self.sample_rate)
            heard = (
                piece if resume is None else piece._replace(samples=piece.samples[: round(resume * self.sample_rate)])
            )
            draft = self._of_words(drafts[row], tokens, languages[row])
            went_wrong = was_sampled(results[row][0]) or is_loop(draft.text)  # and must not lead the next astray
            previous = [] if went_wrong else contexts[row][1:] + tokens
            decoded.append(_Decoded(heard, draft, _Carried(carried[row].language, previous)))
        looks = attention(self.decoder, audio, [[*each.draft.prompt, *each.draft.tokens] for each in decoded])
        for (piece, draft, _), weights in zip(decoded, looks, strict=True):
            draft.times = _times(draft, weights, len(piece.samples) / self.sample_rate)
        return decoded

    def _carried_to(self, piece: Piece, audio: CrossAttentionCache) -> _Carried:
        told = piece.recording.language and self.tokenizer.language_code(piece.recording.language)
        language, previous = piece.recording.carried or _Carried(told or self.speech2text.language)
        takes_previous = self._is_timed(piece.recording) and not self._has_own_prompt(piece)
        return _Carried(language or self._detect_language(audio, piece.recording), previous if takes_previous else ())

    def _detect_language(self, audio: CrossAttentionCache, recording: Recording) -> str | None:
        """By a window and, until that is sure, by those near it. None if it has no speech, as with music."""
        if (votes := self._language_chances(audio)) is None:
            return None
        for samples in recording.nearby(MAX_LANGUAGE_WINDOWS, self.window) if votes.max() <= SURE else ():
            if (chances := self._chances_of_window(samples.tobytes())) is not None:
                votes += chances
                if chances[votes.argmax()] > SURE:
                    break
        return list(self.tokenizer.languages)[votes.argmax()]

    def _listen_for_language(self, samples: bytes) -> torch.Tensor | None:
        return self._language_chances(self.decoder.project(self._encode([np.frombuffer(samples, np.float32).copy()])))

    def _language_chances(self, audio: CrossAttentionCache) -> torch.Tensor | None:
        return None if self.decoder.is_silent(audio) else self.speech2text.language_log_probs(audio)[0].exp()

    def _of_words(self, draft: Draft, tokens: list[int], language: str) -> Draft:
        """Without times, as a phrase may span two segments, and without the previous text, whose misspellings would
        vouch for themselves.
        """
        words = [token for token in tokens if token < self.decoder.eos]
        text = self.tokenizer.ids2text(words)
        return replace(draft, text=text, tokens=words, prompt=self.tokenizer.prompt(language), language=language)


def _times(draft: Draft, weights: torch.Tensor, seconds: float) -> np.ndarray | None:
    """By the heads that follow the audio, as Whisper's authors do it."""
    weights = weights[:, len(draft.prompt) - 1 :, : max(round(seconds / FRAME), 1)]  # (heads, tokens + 1, frames)
    if not draft.tokens or weights.shape[1] != len(draft.tokens) + 1:
        return None
    scaled = (weights - weights.mean(1, keepdim=True)) / weights.std(1, keepdim=True).clamp(min=1e-9)
    starts = warp(scaled.mean(0).cpu().numpy()) * FRAME
    return np.array([starts[:-1], starts[1:]]).T


def load(source: ModelSource, beam: int, device: str | None, options: dict[str, Any]) -> WhisperBackend:
    speech2text = WhisperSpeech2Text(source.name, options.get("language"), beam, device=choose_device(device))
    return WhisperBackend(attach(speech2text, **{**options, "language": speech2text.language}))
