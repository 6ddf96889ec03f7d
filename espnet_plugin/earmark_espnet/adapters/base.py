"""What the adapted decoders share: their weights, their lists, and their place in a beam search."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.adapters.context_attention import IGNORED
from earmark.adapters.files import Description, fingerprint, save_adapter
from earmark.adapters.phrase_encoder import Entries, PhraseEncoder, encoder_shape
from earmark.phrases.spoken import casings
from earmark.search.biaser import Biaser
from earmark.search.lexicon.index import Index
from earmark_espnet.scorer import RewardScorer
from earmark_espnet.whisper.decoder import WhisperDecoder

Found = list[tuple[int, int, int]]  # (start, stop, entry) in one sequence


class Batch(NamedTuple):
    """A training batch."""

    sequences: list[list[int]]  # each with its prompt and its end token
    prompt_length: int
    entries: list[tuple[int, ...]]
    found: list[Found]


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
        self.adapter: Any = torch.nn.ModuleDict()
        if "phrase_encoder" in own:
            self.adapter["phrases"] = PhraseEncoder(self.size, own.pop("phrase_encoder"), pretrained)
        self.adapt(**own)
        self.adapter.requires_grad_(True)

    def adapt(self, *args: Any, **settings: Any) -> None:
        raise NotImplementedError

    def loss(self, encoded: torch.Tensor, batch: Batch) -> torch.Tensor:
        raise NotImplementedError

    def trained(self) -> dict[str, torch.Tensor]:
        return {key: value for key, value in self.named_parameters() if self.fine_tune or key.startswith("adapter.")}

    def save(self, folder: Path) -> None:
        save_adapter(folder, Description(self.method, self.name, self.base_fingerprint, self.settings), self.trained())

    def encode(self, entries: Sequence[Sequence[int]]) -> Entries:
        return self.adapter["phrases"](entries, self.output.weight)

    @contextmanager
    def searching(
        self, search: Any, biasers: Sequence[Biaser], tokenizer: Any, scorer: RewardScorer | None
    ) -> Iterator[Any]:
        """Take the stock decoder's place in a search. Yields the scorer of rewards that goes with this decoder."""
        stock = search.scorers["decoder"]
        self.lists = [self._listed(biaser, tokenizer) for biaser in biasers] if "phrases" in self.adapter else ()
        self.rewarded = scorer is not None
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
            texts = sorted({text for form in index.forms for text in casings(form)})
            tokens = [tuple(entry) for entry in tokenizer.texts2ids(texts)]
            compiled[self] = Listed(tokens, self.encode(tokens)) if tokens else None
        return compiled[self]

    def _by_utterance(self, *tensors: torch.Tensor) -> Iterator[tuple[Any, ...]]:
        """Each utterance's list, with its rows of the tensors."""
        return zip(self.lists, *(tensor.chunk(len(self.lists)) for tensor in tensors), strict=True)

    def _teach(self, sequences: Sequence[Sequence[int]], prompt_length: int) -> tuple[torch.Tensor, torch.Tensor]:
        """(batch, tokens) inputs, and their targets."""
        padded = pad_sequence([torch.tensor(each) for each in sequences], True, IGNORED).to(self.output.weight.device)
        targets = padded[:, 1:].clone()
        targets[:, : prompt_length - 1] = IGNORED
        return padded[:, :-1].masked_fill(padded[:, :-1] == IGNORED, self.eos), targets
