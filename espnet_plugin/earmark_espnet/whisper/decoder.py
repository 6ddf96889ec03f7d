"""Whisper's text decoder, as an ESPnet decoder and beam search scorer with a key-value cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from espnet2.asr.decoder.abs_decoder import AbsDecoder
from espnet2.legacy.nets.scorer_interface import BatchScorerInterface
from torch.nn import functional

from earmark.integration.products import Products
from earmark_espnet.whisper.cache import CrossAttentionCache
from earmark_espnet.whisper.checkpoint import Checkpoint, load_decoder
from earmark_espnet.whisper.timestamps import Timestamps

NO_SPEECH = 0.6  # the probability above which Whisper's authors call a window silent


@dataclass
class Pass:
    """One run through the layers: what it is given, and what it leaves."""

    audio: CrossAttentionCache
    cache: torch.Tensor | None = None  # the keys and values of earlier tokens, with room for those of the new ones
    sees: torch.Tensor | None = None  # (rows, 1, new, all tokens), in place of the causal mask
    after_audio: Callable[[int, torch.Tensor], torch.Tensor] | None = None  # changes a layer's states
    queries: list[torch.Tensor] = field(default_factory=list)  # each layer's, to the audio
    before_last: Any = None  # the input of the last layer


# The audio, and one hypothesis's (layers, 2, heads, tokens, head size) keys and values.
State = tuple[CrossAttentionCache, torch.Tensor | None]


class WhisperDecoder(AbsDecoder, BatchScorerInterface):
    """The hypotheses of an utterance share one copy of its audio's keys and values.

    Prompts of different lengths are padded on the left with the end token.
    """

    suppressed: torch.Tensor
    suppressed_at_first: torch.Tensor
    spare = 0  # positions that the next step may need beyond its own
    may_write_times = False  # if so, it does wherever a prompt does not say otherwise

    def __init__(self, vocab_size: int, encoder_output_size: int, model: str = "openai/whisper-base") -> None:
        super().__init__()
        checkpoint, whisper = Checkpoint(model), load_decoder(model)
        self.decoder, self.output = whisper.model.decoder, whisper.proj_out
        self.heads: int = checkpoint.config.decoder_attention_heads
        self.max_tokens: int = checkpoint.config.max_target_positions
        self.sos, self.eos, self.no_timestamps = checkpoint.sos, checkpoint.eos, checkpoint.no_timestamps
        self.timestamps, self.alignment_heads = Timestamps(self.no_timestamps + 1, self.eos), checkpoint.alignment_heads
        for name in ("suppressed", "suppressed_at_first"):
            penalty = torch.zeros(vocab_size).index_fill(0, torch.tensor(getattr(checkpoint, name)), -torch.inf)
            self.register_buffer(name, penalty, persistent=False)
        self.name, self.layers = model, list(self.decoder.layers)
        self.linear = Products(packs=True)
        self._projected: tuple[torch.Tensor, CrossAttentionCache] | None = None

    def forward(
        self, hs_pad: torch.Tensor, hlens: torch.Tensor, ys_in_pad: torch.Tensor, ys_in_lens: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Teacher-forced logits, (batch, tokens, vocab), for training."""
        return self.linear(self.output, self.run(Pass(self.project(hs_pad)), ys_in_pad)), ys_in_lens

    def project(self, encoded: torch.Tensor, layers: Sequence[Any] = ()) -> CrossAttentionCache:
        """Project (utterances, frames, size) once for all steps, for some layers or else for all."""
        encoded = encoded.to(self.decoder.embed_tokens.weight.dtype)
        attentions = [layer.encoder_attn for layer in layers or self.layers]
        return CrossAttentionCache(
            [self._split(self.linear(attention.k_proj, encoded)).contiguous() for attention in attentions],
            [self._split(self.linear(attention.v_proj, encoded)).contiguous() for attention in attentions],
            range(len(encoded)),
        )

    def init_state(self, x: torch.Tensor) -> State:
        return self.project(x if x.dim() == 3 else x[None]), None

    def batch_init_state(self, x: torch.Tensor) -> State:
        """Reuses what `project_once` projected."""
        return (self._projected[1], None) if self._projected and self._projected[0] is x else self.init_state(x)

    @torch.no_grad()
    def project_once(self, x: torch.Tensor) -> CrossAttentionCache:
        """Project the audio that a search is about to decode, for the questions that come before and after it."""
        if not (self._projected and self._projected[0] is x):
            self._projected = None  # so that two are never held
            self._projected = x, self.init_state(x)[0]
        return self._projected[1]

    def score(self, y: torch.Tensor, state: State, x: torch.Tensor) -> tuple[torch.Tensor, State]:
        scores, states = self.batch_score(y[None], [state], x[None])
        return scores[0], states[0]

    def batch_score(
        self, ys: torch.Tensor, states: list[State], xs: torch.Tensor, xs_mask: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, list[State]]:
        """Log-probabilities of the next token, (hypotheses, vocab). Whisper's frames are never padding."""
        alike = len(ys) // len(states[0][0]) if states[0][1] is None else 1  # a batch starts with a beam of copies
        scores, following = self._score(ys[::alike], states[::alike])
        if alike == 1:
            return scores, following
        return scores.repeat_interleave(alike, 0), [state for state in following for _ in range(alike)]

    def _score(self, ys: torch.Tensor, states: list[Any]) -> tuple[torch.Tensor, list[Any]]:
        run, new = self._resume(states, ys)
        return self._finish(run, self.linear(self.output, self.run(run, new)[:, -1]), states, ys)

    def _timed_tokens(self, ys: torch.Tensor) -> list[list[int]] | None:
        """What each hypothesis has written, if its prompt asks for timestamps. A dynamic token shows as text."""
        ys = ys.masked_fill(ys >= len(self.suppressed), 0)
        if not self.may_write_times or self.no_timestamps in (sequences := ys.tolist())[0]:
            return None
        task = sequences[0].index(self.sos)
        prompt_length = task + sum(self.eos < token < self.no_timestamps for token in sequences[0][task:])
        return [sequence[prompt_length:] for sequence in sequences]

    def _resume(self, states: Sequence[Any], ys: torch.Tensor, new: int = 1) -> tuple[Pass, torch.Tensor]:
        """A pass that has the hypotheses' keys and values and room for new ones, and the tokens still to run."""
        audio, earlier = states[0][:2]
        new, (_, heads, _, size) = ys.shape[1] if earlier is None else new, audio.keys[0].shape
        length = new + (0 if earlier is None else earlier.shape[-2])
        cache = audio.keys[0].new_empty(len(ys), len(self.layers), 2, heads, length, size)
        for row, state in enumerate(states if earlier is not None else ()):
            cache[row, ..., :-new, :] = state[1]
        if not (ys[:, 0] == self.eos).any():
            return Pass(audio, cache), ys[:, -new:]
        slots, is_real = torch.arange(length, device=ys.device), (ys != self.eos).cummax(1).values
        sees = (is_real[:, None] & (slots < slots[-new:, None])) | (slots == slots[-new:, None])
        return Pass(audio, cache, sees[:, None]), ys[:, -new:]

    def _finish(
        self, run: Pass, logits: torch.Tensor, states: Sequence[Any], ys: torch.Tensor
    ) -> tuple[torch.Tensor, list[Any]]:
        assert run.cache is not None
        logits, suppressed = logits.float(), self.suppressed_at_first if states[0][1] is None else self.suppressed
        timed = self._timed_tokens(ys)
        stop = len(suppressed) if timed is None else self.timestamps.first
        logits[:, :stop] += suppressed[:stop]
        if timed is not None:
            self.timestamps.constrain(logits[:, : len(suppressed)], logits[:, len(suppressed) :], timed)
        if (slots := run.cache.shape[-2]) >= self.max_tokens - self.spare:  # with no later position, a hypothesis ends
            lengths = logits.new_full([len(logits)], slots) if run.sees is None else run.sees[:, 0, -1].sum(-1)
            is_full = lengths >= self.max_tokens - self.spare
            logits[is_full] = torch.finfo(logits.dtype).min / 2
            logits[is_full, self.eos] = 0
        return logits.log_softmax(-1), [(run.audio, past) for past in run.cache]

    @torch.no_grad()
    def opening(self, audio: CrossAttentionCache) -> torch.Tensor:
        """Log-probabilities right after the start token, (utterances, vocab), which tell language and silence."""
        if not audio.openings:
            whole = replace(audio, rows=range(len(audio.keys[0])))
            start = torch.full((len(whole), 1), self.sos, device=audio.keys[0].device)
            logits = self.linear(self.output, self.run(Pass(whole), start)[:, 0])
            audio.openings.update(enumerate(logits.float().log_softmax(-1).cpu()))
        return torch.stack([audio.openings[row] for row in audio.rows])

    def is_silent(self, audio: CrossAttentionCache, row: int = 0) -> bool:
        """Whether Whisper thinks that an utterance has no speech. It writes some words even then."""
        return float(self.opening(audio.only([row]))[0, self.no_timestamps - 1].exp()) > NO_SPEECH

    def run(self, run: Pass, tokens: torch.Tensor, embedded: torch.Tensor | None = None) -> torch.Tensor:
        """Final hidden states of (rows, new) tokens."""
        length = tokens.shape[1] if run.cache is None else run.cache.shape[-2]
        slots = torch.arange(length - tokens.shape[1], length, device=tokens.device)
        counted = slots if run.sees is None else run.sees[:, 0].sum(-1) - 1
        positions = counted.clamp(max=self.max_tokens - 1)  # a hypothesis that has ended may stay in its batch
        x = self.decoder.embed_tokens(tokens) if embedded is None else embedded
        x = x + self.decoder.embed_positions.weight[positions]
        for i in range(len(self.decoder.layers)):
            run.before_last, x = x, self._layer(run, i, x)
        return self.decoder.layer_norm(x)

    def _layer(self, run: Pass, i: int, x: torch.Tensor) -> torch.Tensor:
        layer, audio, cache, new = self.layers[i], run.audio, run.cache, x.shape[1]
        own, normed = layer.self_attn, layer.self_attn_layer_norm(x)
        q, k, v = (self._split(self.linear(part, normed)) for part in (own.q_proj, own.k_proj, own.v_proj))
        if cache is not None:
            cache[:, i, 0, :, -new:], cache[:, i, 1, :, -new:] = k, v
            k, v = cache[:, i, 0], cache[:, i, 1]
        mixed = functional.scaled_dot_product_attention(q, k, v, run.sees, is_causal=run.sees is None and new > 1)
        x = x + self._merge(own, mixed, x.shape)

        q = self.linear(layer.encoder_attn.q_proj, layer.encoder_attn_layer_norm(x))
        q = self._split(q.reshape(len(audio), -1, q.shape[-1]))  # an utterance's rows become one query
        run.queries.append(q)
        x = x + self._merge(layer.encoder_attn, audio.attend(i, q), x.shape)
        x = run.after_audio(i, x) if run.after_audio else x

        return x + self.linear(layer.fc2, layer.activation_fn(self.linear(layer.fc1, layer.final_layer_norm(x))))

    def _split(self, x: torch.Tensor) -> torch.Tensor:
        """(rows, tokens, size) -> (rows, heads, tokens, head size)"""
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def _merge(self, attention: Any, mixed: torch.Tensor, shape: torch.Size) -> torch.Tensor:
        return self.linear(attention.out_proj, mixed.transpose(1, 2).reshape(shape))
