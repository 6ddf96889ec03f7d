"""Runs Whisper's decoder on given tokens: for what they cost it, and for where it looks while it writes them.

All that is asked about one utterance grows one tree, so a token is computed once, however many sequences have it.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.search.evidence.attention import Continuation
from earmark_espnet.whisper.cache import CrossAttentionCache
from earmark_espnet.whisper.decoder import Pass, WhisperDecoder

ROOT = -1
ROWS_AT_ONCE = 256  # of the output layer, each with a logit for every token


class _Tree:
    """Its nodes are numbered in the order in which they came, and the first `len(hidden)` have been run."""

    def __init__(self, decoder: WhisperDecoder, audio: CrossAttentionCache) -> None:
        self.nodes: dict[tuple[int, int], int] = {}  # (parent, token) -> node
        self.sees: list[list[int]] = []  # of each node: those before it, and itself
        self.longest, (_, heads, _, size) = decoder.max_tokens, audio.keys[0].shape
        self.past = audio.keys[0].new_empty(len(decoder.decoder.layers), 2, heads, 0, size)  # its keys and values
        self.hidden = audio.keys[0].new_empty(0, heads * size)
        self.log_probs: dict[int, torch.Tensor] = {}  # of the token after a node

    def add(self, tokens: Sequence[int]) -> list[int]:
        """Their nodes, as far as the model has positions."""
        path: list[int] = []
        for token in tokens[: self.longest]:
            path.append(self.nodes.setdefault((path[-1] if path else ROOT, token), len(self.nodes)))
            if path[-1] == len(self.sees):
                self.sees.append(list(path))
        return path

    @property
    def new_tokens(self) -> list[int]:
        return [token for _, token in self.nodes][len(self.hidden) :]


@torch.no_grad()
def teacher_force(
    decoder: WhisperDecoder, audio: CrossAttentionCache, continuations: Sequence[Continuation]
) -> Sequence[torch.Tensor]:
    """The log-probabilities of each continuation's tokens, on its own row of the audio."""
    trees, scored = _trees(decoder, audio), []
    for row, prefix, tokens in continuations:
        path = trees[row].add((*prefix, *tokens[:-1]))
        scored.append([(trees[row], *pair) for pair in zip(path[len(prefix) - 1 :], tokens, strict=False)])
    for rows in _together([row for row, tree in enumerate(trees) if tree.new_tokens], audio):
        _grow(decoder, audio.only(rows), [trees[row] for row in rows])

    due = list(dict.fromkeys((tree, node) for own in scored for tree, node, _ in own if node not in tree.log_probs))
    for start in range(0, len(due), ROWS_AT_ONCE):
        part = due[start : start + ROWS_AT_ONCE]
        logits = decoder.linear(decoder.output, torch.stack([tree.hidden[node] for tree, node in part]))
        # Suppression is left out: it would forbid phrases with a symbol, such as "C#".
        for (tree, node), log_probs in zip(part, logits.float().log_softmax(-1), strict=True):
            tree.log_probs[node] = log_probs
    picked = [tree.log_probs[node][token] for own in scored for tree, node, token in own]
    return (torch.stack(picked).cpu() if picked else torch.empty(0)).split([*map(len, scored)])


@torch.no_grad()
def attention(
    decoder: WhisperDecoder, audio: CrossAttentionCache, sequences: Sequence[list[int]]
) -> list[torch.Tensor]:
    """For each utterance, where the alignment heads look as they predict each next token: (heads, tokens, frames)."""
    audio.trees.clear()
    trees, found = _trees(decoder, audio), []
    lengths = [len(tree.add(tokens)) for tree, tokens in zip(trees, sequences, strict=True)]
    for rows in _together(range(len(sequences)), audio):
        run = _grow(decoder, audio.only(rows), [trees[row] for row in rows])
        for place, (row, at) in enumerate(zip(rows, run.audio.rows, strict=True)):
            pairs = [(run.queries[i][place, head], audio.keys[i][at, head]) for i, head in decoder.alignment_heads]
            scores = torch.stack([queries[: lengths[row]] @ keys.T for queries, keys in pairs])
            found.append((scores * audio.keys[0].shape[-1] ** -0.5).float().softmax(-1))
    return found


def _trees(decoder: WhisperDecoder, audio: CrossAttentionCache) -> list[_Tree]:
    for row in set(audio.rows) - audio.trees.keys():
        audio.trees[row] = _Tree(decoder, audio)
    return [audio.trees[row] for row in audio.rows]


def _together(rows: Sequence[int], audio: CrossAttentionCache) -> list[Sequence[int]]:
    """Padding costs a processor more than a batch saves it."""
    return [[row] for row in rows] if audio.keys[0].is_cpu else [rows] * bool(rows)


def _grow(decoder: WhisperDecoder, audio: CrossAttentionCache, trees: Sequence[_Tree]) -> Pass:
    """Run the trees' new nodes. Each row has slots for its old nodes, and after them for its new ones."""
    device, old = audio.keys[0].device, max(len(tree.hidden) for tree in trees)
    tokens = pad_sequence([torch.tensor(tree.new_tokens) for tree in trees], batch_first=True).to(device)
    new, (layers, _, heads, _, size) = tokens.shape[1], trees[0].past.shape
    cache = trees[0].past.new_zeros(len(trees), layers, 2, heads, old + new, size)
    sees = np.tile(np.eye(new, old + new, old, dtype=bool), (len(trees), 1, 1))
    for row, tree in enumerate(trees):
        count = len(tree.hidden)
        cache[row, ..., :count, :] = tree.past
        slots = np.arange(len(tree.sees)) + (np.arange(len(tree.sees)) >= count) * (old - count)
        for own, path in zip(sees[row], tree.sees[count:], strict=False):
            own[slots[path]] = True

    run = Pass(audio, cache, torch.from_numpy(sees).to(device)[:, None])
    for tree, hidden, own in zip(trees, decoder.run(run, tokens), cache, strict=True):
        added = len(tree.nodes) - len(tree.hidden)
        tree.past = torch.cat([tree.past, own[..., old : old + added, :]], -2)
        tree.hidden = torch.cat([tree.hidden, hidden[:added]])
    return run
