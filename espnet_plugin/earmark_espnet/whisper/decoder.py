"""Whisper's text decoder, as an ESPnet decoder and beam search scorer with a key-value cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from espnet2.asr.decoder.abs_decoder import AbsDecoder
from espnet2.legacy.nets.scorer_interface import BatchScorerInterface
from torch.nn import functional
from transformers import WhisperForConditionalGeneration

from earmark.integration.hub import load_weights
from earmark.search.evidence.attention import Continuation
from earmark_espnet.whisper.packing import PackedProducts
from earmark_espnet.whisper.timestamps import Timestamps

NO_SPEECH = 0.6  # the probability above which Whisper's authors call a window silent


@dataclass
class CrossAttentionCache:
    """What every step needs of the audio: each layer's keys and values, (utterances, heads, frames, head size)."""

    keys: list[torch.Tensor]
    values: list[torch.Tensor]

    def only(self, utterance: int) -> "CrossAttentionCache":
        one = slice(utterance, utterance + 1)
        return CrossAttentionCache([keys[one] for keys in self.keys], [values[one] for values in self.values])


@dataclass
class Pass:
    """One run through the layers: what it is given, and what it leaves."""

    audio: CrossAttentionCache
    cache: torch.Tensor | None = None  # the keys and values of earlier tokens, with room for those of the new ones
    sees: torch.Tensor | None = None  # (rows, 1, new, all tokens), in place of the causal mask
    after_audio: Callable[[int, torch.Tensor], torch.Tensor] | None = None  # changes a layer's states
    queries: list[torch.Tensor] = field(default_factory=list)  # each layer's, to the audio
    before_last: Any = None  # the input of the last layer


State = tuple[
    CrossAttentionCache, torch.Tensor | None
]  # the audio, and one hypothesis's (layers, 2, heads, tokens, head size)


class WhisperDecoder(AbsDecoder, BatchScorerInterface):
    """The hypotheses of an utterance share one copy of its audio's keys and values."""

    suppressed: torch.Tensor
    suppressed_at_first: torch.Tensor
    spare = 0  # positions that the next step may need beyond its own
    may_write_times = False  # if so, it does wherever a prompt does not say otherwise

    def __init__(self, vocab_size: int, encoder_output_size: int, model: str = "openai/whisper-base") -> None:
        super().__init__()
        whisper = load_weights(WhisperForConditionalGeneration, model)
        self.decoder, self.output = whisper.model.decoder, whisper.proj_out
        self.heads: int = whisper.config.decoder_attention_heads
        self.max_tokens: int = whisper.config.max_target_positions
        generation = whisper.generation_config
        self.sos: int = generation.decoder_start_token_id
        self.eos: int = whisper.config.eos_token_id
        self.no_timestamps: int = generation.no_timestamps_token_id
        self.timestamps = Timestamps(self.no_timestamps + 1, self.eos)
        upper_layers = range(len(self.decoder.layers) // 2, len(self.decoder.layers))
        self.alignment_heads: list[list[int]] = getattr(generation, "alignment_heads", None) or [
            [layer, head] for layer in upper_layers for head in range(self.heads)
        ]
        never = [*(generation.suppress_tokens or []), *range(self.eos + 1, vocab_size)]
        at_first = [*never, *(generation.begin_suppress_tokens or [])]
        for name, tokens in {"suppressed": never, "suppressed_at_first": at_first}.items():
            penalty = torch.zeros(vocab_size).index_fill(0, torch.tensor(tokens), -torch.inf)
            self.register_buffer(name, penalty, persistent=False)
        self.name, self.layers = model, list(self.decoder.layers)
        self.linear = PackedProducts()
        self._projected: tuple[torch.Tensor, CrossAttentionCache] | None = None

    def forward(
        self, hs_pad: torch.Tensor, hlens: torch.Tensor, ys_in_pad: torch.Tensor, ys_in_lens: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Teacher-forced logits, (batch, tokens, vocab), for training."""
        return self.linear(self.output, self._run(Pass(self.project(hs_pad)), ys_in_pad)), ys_in_lens

    def project(self, encoded: torch.Tensor) -> CrossAttentionCache:
        """Project (utterances, frames, size) once for all steps."""
        attentions = [layer.encoder_attn for layer in self.layers]
        return CrossAttentionCache(
            [self._split(self.linear(attention.k_proj, encoded)).contiguous() for attention in attentions],
            [self._split(self.linear(attention.v_proj, encoded)).contiguous() for attention in attentions],
        )

    def init_state(self, x: torch.Tensor) -> State:
        return self.project(x if x.dim() == 3 else x[None]), None

    def batch_init_state(self, x: torch.Tensor) -> State:
        """Reuses what `project_once` projected."""
        return (self._projected[1], None) if self._projected and self._projected[0] is x else self.init_state(x)

    @torch.no_grad()
    def project_once(self, x: torch.Tensor) -> CrossAttentionCache:
        """Project the audio that a search is about to decode, for the questions that come before and after it."""
        self._projected = x, self.batch_init_state(x)[0]
        return self._projected[1]

    def score(self, y: torch.Tensor, state: State, x: torch.Tensor) -> tuple[torch.Tensor, State]:
        scores, states = self.batch_score(y[None], [state], x[None])
        return scores[0], states[0]

    def batch_score(
        self, ys: torch.Tensor, states: list[State], xs: torch.Tensor, xs_mask: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, list[State]]:
        """Log-probabilities of the next token, (hypotheses, vocab). Whisper's frames are never padding."""
        run, new = self._resume(states, ys)
        return self._finish(run, self.linear(self.output, self._run(run, new)[:, -1]), states, self._timed_tokens(ys))

    def _timed_tokens(self, ys: torch.Tensor) -> list[list[int]] | None:
        """What each hypothesis has written, if its prompt asks for timestamps."""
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
        return Pass(audio, cache), ys[:, -new:]

    def _finish(
        self, run: Pass, logits: torch.Tensor, states: Sequence[Any], timed: list[list[int]] | None = None
    ) -> tuple[torch.Tensor, list[Any]]:
        assert run.cache is not None
        suppressed = self.suppressed_at_first if states[0][1] is None else self.suppressed
        stop = len(suppressed) if timed is None else self.timestamps.first
        logits[:, :stop] += suppressed[:stop]
        if timed is not None:
            self.timestamps.constrain(logits, timed)
        if run.cache.shape[-2] >= self.max_tokens - self.spare:  # there is no later position, so the hypothesis ends
            logits.fill_(torch.finfo(logits.dtype).min / 2)
            logits[:, self.eos] = 0
        return logits.log_softmax(-1), [(run.audio, past) for past in run.cache]

    def opening(self, audio: CrossAttentionCache) -> torch.Tensor:
        """Log-probabilities right after the start token, (utterances, vocab), which tell language and silence."""
        start = torch.full((len(audio.keys[0]), 1), self.sos, device=audio.keys[0].device)
        return self.linear(self.output, self._run(Pass(audio), start)[:, 0]).log_softmax(-1)

    @torch.no_grad()
    def no_speech(self, audio: CrossAttentionCache) -> float:
        """The chance that Whisper gives one utterance of having no speech. It writes some words even then."""
        return float(self.opening(audio)[0, self.no_timestamps - 1].exp())

    def is_silent(self, audio: CrossAttentionCache) -> bool:
        return self.no_speech(audio) > NO_SPEECH

    def teacher_force(self, audio: CrossAttentionCache, continuations: Sequence[Continuation]) -> list[torch.Tensor]:
        """The log-probabilities of each continuation's tokens, on its own row of the audio."""
        scores: dict[Continuation, torch.Tensor] = {}
        for row in {continuation.row for continuation in continuations}:
            own = [continuation for continuation in continuations if continuation.row == row]
            scores.update(zip(own, self._score_tree(audio.only(row), own), strict=True))
        return [scores[continuation] for continuation in continuations]

    def _score_tree(self, audio: CrossAttentionCache, continuations: Sequence[Continuation]) -> Sequence[torch.Tensor]:
        """The sequences are merged into a tree, so a token that several share is computed once."""
        nodes: dict[tuple[int, int], int] = {}  # (parent, token) -> node
        paths = []
        for _, prefix, continued in continuations:
            path = [-1]
            for token in (*prefix, *continued[:-1])[: self.max_tokens]:
                path.append(nodes.setdefault((path[-1], token), len(nodes)))
            paths.append(path[1:])
        sees = torch.eye(len(nodes), dtype=torch.bool).numpy()
        for (parent, _), node in nodes.items():
            if parent >= 0:
                sees[node] |= sees[parent]
        device = audio.keys[0].device
        tokens = torch.tensor([[token for _, token in nodes]], device=device)
        hidden = self._run(Pass(audio, sees=torch.from_numpy(sees).to(device)[None, None]), tokens)[0]

        rows: dict[int, int] = {}  # the nodes whose next token is scored
        endings = [
            [*zip(path[len(prefix) - 1 :], continued, strict=False)]
            for (_, prefix, continued), path in zip(continuations, paths, strict=True)
        ]
        wanted = [(rows.setdefault(node, len(rows)), token) for ending in endings for node, token in ending]
        # Suppression is left out: it would forbid phrases with a symbol, such as "C#".
        log_probs = self.linear(self.output, hidden[list(rows)]).float().log_softmax(-1)
        return log_probs[tuple(torch.tensor(wanted, device=device).T)].cpu().split([*map(len, endings)])

    def attention(self, audio: CrossAttentionCache, tokens: Sequence[int]) -> torch.Tensor:
        """Where the alignment heads look while they predict the token after each one: (heads, tokens, frames)."""
        run = Pass(audio)
        self._run(run, torch.tensor([tokens[: self.max_tokens]], device=audio.keys[0].device))
        queries = run.queries
        scores = torch.stack([queries[i][0, head] @ audio.keys[i][0, head].T for i, head in self.alignment_heads])
        return (scores * queries[0].shape[-1] ** -0.5).float().softmax(-1)

    def _run(self, run: Pass, tokens: torch.Tensor, embedded: torch.Tensor | None = None) -> torch.Tensor:
        """Final hidden states of (rows, new) tokens."""
        past = 0 if run.cache is None else run.cache.shape[-2] - tokens.shape[1]
        positions = slice(past, past + tokens.shape[1]) if run.sees is None else run.sees[:, 0].sum(-1) - 1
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
        q = self._split(q.reshape(len(audio.keys[i]), -1, q.shape[-1]))  # an utterance's rows become one query
        run.queries.append(q)
        mixed = functional.scaled_dot_product_attention(q, audio.keys[i], audio.values[i])
        x = x + self._merge(layer.encoder_attn, mixed, x.shape)
        x = run.after_audio(i, x) if run.after_audio else x

        return x + self.linear(layer.fc2, layer.activation_fn(self.linear(layer.fc1, layer.final_layer_norm(x))))

    def _split(self, x: torch.Tensor) -> torch.Tensor:
        """(rows, tokens, size) -> (rows, heads, tokens, head size)"""
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def _merge(self, attention: Any, mixed: torch.Tensor, shape: torch.Size) -> torch.Tensor:
        return self.linear(attention.out_proj, mixed.transpose(1, 2).reshape(shape))
