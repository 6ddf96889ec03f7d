"""What the adapted decoders share: their weights, their lists, and their place in a beam search."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.adapters.context_attention import IGNORED
from earmark.adapters.files import Description, fingerprint, save_adapter
from earmark.adapters.output_layer import OutputLayer
from earmark.adapters.phrase_encoder import Entries, PhraseEncoder, encoder_shape
from earmark.adapters.spelling import Spelling
from earmark.search.biaser import Biaser
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.vocabulary import Vocabulary
from earmark_espnet.adapters.frozen import Frozen
from earmark_espnet.scorer import ListScorer
from earmark_espnet.whisper.cache import CrossAttentionCache
from earmark_espnet.whisper.decoder import WhisperDecoder
from earmark_espnet.whisper.tokenizer import tokenizer_for
from earmark_espnet.whisper.trie_scorer import own_tokens

Found = list[tuple[int, int, int]]  # (start, stop, entry) in one sequence


class Batch(NamedTuple):
    """A training batch."""

    sequences: list[list[int]]  # each with its prompt and its end token
    prompt_length: int
    entries: list[tuple[int, ...]]
    found: list[Found]
    frozen: Frozen | None = None


class Listed(NamedTuple):
    tokens: list[tuple[int, ...]]
    entries: Entries


class AdaptedDecoder(WhisperDecoder):
    """Whisper is frozen unless `fine_tune` is set. The other settings are those of each method's `adapt`."""

    method: str
    reward_weight = 1.0
    lists: Sequence[Listed | None] = ()  # of the utterances of the latest search
    rewarded = False  # whether that search has rewards, which then take the place of a method's offsets

    def __init__(
        self, vocab_size: int, encoder_output_size: int, model: str = "openai/whisper-base", **settings: Any
    ) -> None:
        super().__init__(vocab_size, encoder_output_size, model)
        pretrained = settings.get("phrase_encoder")
        if isinstance(pretrained, str):  # an adapter keeps only its shape, and so loads without the download
            settings["phrase_encoder"] = encoder_shape(pretrained)
        self._set_up(settings, pretrained if isinstance(pretrained, str) else None)
        if "phrases" in self.adapter:
            self.adapter["phrases"].center(self.text_embeddings)
        self.decoder.requires_grad_(self.fine_tune)

    @classmethod
    def around(cls, base: WhisperDecoder, settings: dict[str, Any]) -> Self:
        adapted: Any = cls.__new__(cls)
        shared = copy.deepcopy(base) if settings.get("fine_tune") else base
        vars(adapted).update(vars(shared), _modules=dict(shared._modules), _projected=None)
        adapted._set_up(settings, None)
        return adapted

    def _set_up(self, settings: dict[str, Any], pretrained: str | None) -> None:
        self.settings, self.base_fingerprint = dict(settings), fingerprint(self.output.weight)
        own = dict(settings)
        self.fine_tune, self.size = own.pop("fine_tune", False), self.output.in_features
        self.takes_times = own.pop("timestamps", False)  # whether a recording is decoded with them, as a stock one is
        self.crowded_from = own.pop("crowded_from", None)  # entries, past which each counts for less in a search
        self.adapter: Any = torch.nn.ModuleDict()
        if "phrase_encoder" in own:
            shape, summary_size = own.pop("phrase_encoder"), own.pop("summary_size", None)
            self.adapter["phrases"] = PhraseEncoder(self.size, shape, pretrained, summary_size)
        if own.pop("spelling", False):
            self.adapter["spelling"] = Spelling(Vocabulary.of(tokenizer_for(self.name).token_list).written)
        self.spelling_features = Spelling.features if "spelling" in self.adapter else 0
        self.adapt(**own)
        self.adapter.requires_grad_(True)

    @property
    def text_embeddings(self) -> torch.Tensor:
        """Those of the tokens that an entry can have, and of the end token."""
        return self.output.weight.detach()[: self.eos + 1]

    def adapt(self, *args: Any, **settings: Any) -> None:
        raise NotImplementedError

    def warm_up(self, steps: int, batches: Iterable[tuple[torch.Tensor, Batch]]) -> None:
        """Give a new adapter better weights to start from than random ones, if its method has such.

        `batches` have the encoder's output beside them, and are only taken if they are needed.
        """

    def loss(self, encoded: torch.Tensor, batch: Batch) -> torch.Tensor:
        raise NotImplementedError

    def trained(self) -> dict[str, torch.Tensor]:
        return {key: value for key, value in self.named_parameters() if self.fine_tune or key.startswith("adapter.")}

    def save(self, folder: Path) -> None:
        save_adapter(folder, Description(self.method, self.name, self.base_fingerprint, self.settings), self.trained())

    def encode(self, entries: Sequence[Sequence[int]]) -> Entries:
        encoded = self.adapter["phrases"](entries, self.output.weight)
        if not self.spelling_features:
            return encoded
        return encoded._replace(letters=self.adapter["spelling"].of_entries(encoded.tokens))

    @contextmanager
    def searching(
        self, search: Any, biasers: Sequence[Biaser], tokenizer: Any, scorer: ListScorer | None
    ) -> Iterator[Any]:
        """Take the stock decoder's place in a search. Yields the scorer of rewards that goes with this decoder."""
        stock = search.scorers["decoder"]
        self.lists = [self._listed(biaser, tokenizer) for biaser in biasers] if "phrases" in self.adapter else ()
        self.rewarded, self.may_write_times = scorer is not None, stock.may_write_times
        if scorer:
            scorer.weight = self.reward_weight
        search.scorers["decoder"] = search.full_scorers["decoder"] = self
        try:
            yield scorer
        finally:
            search.scorers["decoder"] = search.full_scorers["decoder"] = stock

    def written(self, utterance: int, sequence: list[int]) -> list[int]:
        """A hypothesis of the latest search in ordinary tokens."""
        return sequence

    def _listed(self, biaser: Biaser, tokenizer: Any) -> Listed | None:
        """A list is encoded once, in an order of its own."""
        index = Index.of(biaser.phrases.shown, biaser.index.language).complete
        compiled = index.compiled
        if self not in compiled:
            tokens = own_tokens(index, tokenizer)
            compiled[self] = Listed(tokens, self.encode(tokens)) if tokens else None
        return compiled[self]

    def _by_utterance(self, audio: CrossAttentionCache, *tensors: torch.Tensor) -> Iterator[tuple[Any, ...]]:
        """The list of each utterance that is still being decoded, with its rows of the tensors."""
        lists = (self.lists[row] for row in audio.rows)
        return zip(lists, *(tensor.chunk(len(audio)) for tensor in tensors), strict=True)

    def _spelling(self, logits: torch.Tensor, entries: Entries, tokens: torch.Tensor | None = None) -> torch.Tensor:
        """(positions, entries, features), of which an adapter without `spelling` has none."""
        if entries.letters is None:
            return logits.new_empty(len(logits), len(entries.tokens), 0)
        return self.adapter["spelling"](logits, entries.letters, tokens)

    def _output_layer(self, batch: Batch) -> OutputLayer:
        """With the batch's own tokens and those that Whisper would put in their place, if these are known."""
        if batch.frozen is None:
            return OutputLayer(self.output.weight)
        own = batch.frozen.rivals.new_tensor([token for each in (*batch.sequences, *batch.entries) for token in each])
        return OutputLayer(self.output.weight, torch.cat([own, batch.frozen.rivals.flatten()]))

    def _frozen(self, encoded: torch.Tensor, batch: Batch) -> Frozen:
        """Whisper's own states for a batch, which are computed unless it has them."""
        if batch.frozen is not None and not self.fine_tune:
            return batch.frozen
        return Frozen.of(self, encoded, self._teach(batch.sequences, batch.prompt_length)[0])

    def _teach(self, sequences: Sequence[Sequence[int]], prompt_length: int) -> tuple[torch.Tensor, torch.Tensor]:
        """(batch, tokens) inputs, and their targets."""
        padded = pad_sequence([torch.tensor(each) for each in sequences], True, IGNORED).to(self.output.weight.device)
        targets = padded[:, 1:].clone()
        targets[:, : prompt_length - 1] = IGNORED
        return padded[:, :-1].masked_fill(padded[:, :-1] == IGNORED, self.eos), targets
