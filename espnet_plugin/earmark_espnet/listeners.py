"""What an ESPnet model can tell about one utterance besides its hypotheses: speech or not, losses and times."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from earmark.errors import EarmarkError
from earmark.search.alignment import force_align, token_spans, warp
from earmark.search.attention import ScoreEndings, attention_losses, in_one_batch
from earmark.search.biaser import Biaser, Change
from earmark.search.constants import TRANSDUCER, VERIFIER
from earmark.search.swaps import Swap
from earmark.search.transducer import Transducer, emission_frames, transducer_losses
from earmark.search.verifier import Tokenize

WHISPER_FRAME = 0.02  # seconds


class Listener:
    """For attention decoders and CTC. `encoded` is (frames, size). With `spots`, the CTC head has the last word."""

    judge = VERIFIER

    def __init__(self, model: Any, encoded: torch.Tensor, spots: bool = False) -> None:
        self.model, self.encoded, self.spots = model, encoded, spots

    @cached_property
    def log_probs(self) -> torch.Tensor | None:
        """Of the CTC head, if the model has one."""
        return None if self.model.ctc is None else self.model.ctc.log_softmax(self.encoded[None])[0].float()

    def hears_speech(self, special: Sequence[bool]) -> bool:
        return self.log_probs is None or not all(special[token] for token in self.log_probs.argmax(-1).unique())

    def revise(
        self, biaser: Biaser, prompt: list[int], tokens: list[int], tokenize: Tokenize
    ) -> tuple[list[Swap], list[Change]]:
        if self.spots and self.log_probs is not None and biaser.searches:
            if (made := biaser.correct(tokens, self.log_probs.cpu().numpy(), self.model.blank_id)) is not None:
                return made
            if getattr(self.model, "decoder", None) is None:
                raise EarmarkError("this recording is too long to bias in one piece: transcribe it with earmark.load")
        return biaser.verify(tokens, tokenize, partial(self.losses, prompt, tokens), self.judge)

    def losses(self, prompt: list[int], tokens: list[int], swaps: Sequence[Swap]) -> np.ndarray:
        return attention_losses(self._score_endings(), prompt, tokens, self.model.eos, swaps)

    def times(self, prompt: list[int], tokens: list[int], seconds: float) -> np.ndarray | None:
        """(tokens, 2), where the encoded frames last that many seconds."""
        if self.log_probs is None:
            return None
        path = force_align(self.log_probs.cpu().numpy(), np.array(tokens, np.int64), self.model.blank_id)
        return token_spans(path, self.model.blank_id) * seconds / len(path) if len(path) else None

    def _score_endings(self) -> ScoreEndings:
        def forward(tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
            frames = torch.full_like(lengths, len(self.encoded))
            return self.model.decoder(self.encoded.expand(len(tokens), -1, -1), frames, tokens, lengths)[0]

        return in_one_batch(forward, self.encoded.device)


class WhisperListener(Listener):
    """For earmark's Whisper decoder, with the audio as it has `heard` it."""

    def __init__(self, model: Any, encoded: torch.Tensor, decoder: Any, heard: Any) -> None:
        super().__init__(model, encoded)
        self.decoder, self.heard = decoder, heard

    def hears_speech(self, special: Sequence[bool]) -> bool:
        return not self.decoder.is_silent(self.heard)

    def times(self, prompt: list[int], tokens: list[int], seconds: float) -> np.ndarray | None:
        """By the heads that follow the audio, as Whisper's authors do it."""
        looks = self.decoder.attention(self.heard, [*prompt, *tokens])[:, len(prompt) - 1 :]
        looks = looks[..., : max(round(seconds / WHISPER_FRAME), 1)]
        if looks.shape[1] != len(tokens) + 1 or not tokens:
            return None
        scaled = (looks - looks.mean(1, keepdim=True)) / looks.std(1, keepdim=True).clamp(min=1e-9)
        starts = warp(scaled.mean(0).cpu().numpy()) * WHISPER_FRAME
        return np.array([starts[:-1], starts[1:]]).T

    def _score_endings(self) -> ScoreEndings:
        return partial(self.decoder.score_endings, self.heard)


class TransducerListener(Listener):
    judge = TRANSDUCER

    def losses(self, prompt: list[int], tokens: list[int], swaps: Sequence[Swap]) -> np.ndarray:
        joint = self.model.joint_network
        join = lambda frames, states: joint(frames[:, None], states[None], no_projection=True)  # noqa: E731
        model = Transducer(self._predict, join, self.model.blank_id)
        return transducer_losses(model, joint.lin_enc(self.encoded), tokens, self._frames(tokens).tolist(), swaps)

    def times(self, prompt: list[int], tokens: list[int], seconds: float) -> np.ndarray | None:
        frames = self._frames(tokens)
        return np.array([frames, frames + 1]).T * seconds / len(self.encoded)

    def _predict(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.model.joint_network.lin_dec(
            self.model.decoder(functional.pad(tokens, (1, 0), value=self.model.blank_id))
        )

    def _frames(self, tokens: list[int]) -> np.ndarray:
        joint, labels = self.model.joint_network, torch.tensor(tokens, dtype=torch.long, device=self.encoded.device)
        weight, bias = (part[labels] - part[self.model.blank_id] for part in (joint.lin_out.weight, joint.lin_out.bias))
        hidden = joint.joint_activation(joint.lin_enc(self.encoded)[:, None] + self._predict(labels[None])[:, :-1])
        return emission_frames(((hidden * weight).sum(-1) + bias).float().cpu().numpy())
