"""Wrappers around ESPnet's own searches, which hand their hypotheses to the core as drafts."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch

from earmark.errors import EarmarkError
from earmark.phrases.prompt import prompt_text
from earmark.search.biaser import Biaser
from earmark.search.correction.draft import Draft
from earmark.search.evidence import Evidence
from earmark.search.first_pass import Attempt, steers, unless_misled, without_silent
from earmark.search.fusion.graph import ContextGraph
from earmark_espnet.evidence import model_of, search_evidence, transducer_evidence, whisper_evidence
from earmark_espnet.hypotheses import corrected, split_hypothesis, with_tokens
from earmark_espnet.scorer import BIASING, ListScorer, RewardScorer, scoring
from earmark_espnet.whisper.tokenizer import WhisperTokenizer
from earmark_espnet.whisper.trie_scorer import TrieScorer


class BiasedSearch:
    """Takes the place of one method of a search, whose class ESPnet insists on."""

    def __init__(self, speech2text: Any, search: Any, method: str) -> None:
        self.speech2text, self.model = speech2text, model_of(speech2text)
        self.search, self.method, self.stock = search, method, getattr(search, method)
        self.was_its_own = method in vars(search)  # and not its class's

    def install(self) -> None:
        setattr(self.search, self.method, self)

    def remove(self) -> None:
        if self.was_its_own:
            setattr(self.search, self.method, self.stock)
        else:
            delattr(self.search, self.method)

    def biasers(self, rows: int) -> list[Biaser]:
        with self.speech2text.attachment.call() as call:
            return call.biasers(rows)

    def correct(
        self, rows: Sequence[tuple[list[Any], int]], evidence: Sequence[Evidence], steered: bool = False
    ) -> list[list[Any]]:
        """Each row has its hypotheses and the length of their prompt. Those that will be returned are corrected."""
        vocabulary, nbests = self.speech2text.attachment.vocabulary, list[list[Draft]]()
        for row, (hypotheses, prompt_length) in enumerate(rows):
            parts = [
                split_hypothesis(each, prompt_length, self.model.eos) for each in hypotheses[: self.speech2text.nbest]
            ]
            nbests.append(
                [
                    Draft.of(tokens, vocabulary, evidence, row, prompt=prompt, steered=steered)
                    for prompt, tokens in parts
                ]
            )
        with self.speech2text.attachment.call() as call:
            corrections = call.correct(nbests)
        if corrections is None:
            return [hypotheses for hypotheses, _ in rows]
        return [
            [corrected(hypotheses[rank], correction) for rank, correction in own.items()]
            for (hypotheses, _), own in zip(rows, corrections, strict=True)
        ]


class BiasedBeamSearch(BiasedSearch):
    def __call__(self, *args: Any, **kwargs: Any) -> list[Any]:
        given = inspect.signature(type(self.search).forward).bind(self.search, *args, **kwargs).arguments
        x, lengths = given["x"], given.get("x_lengths")
        encoded = [x] if x.dim() == 2 else [row[: None if lengths is None else lengths[i]] for i, row in enumerate(x)]
        biasers = self.biasers(len(encoded))
        adapted = self.speech2text.adapted if any(biaser.phrases for biaser in biasers) else None
        decoder = adapted or getattr(self.model, "decoder", None)
        if hasattr(decoder, "project_once"):
            evidence = whisper_evidence(self.speech2text, decoder, x)
        else:
            evidence = search_evidence(self.speech2text, encoded)
        attempts = self._first_pass(partial(self._attempts, x, partial(self.stock, *args, **kwargs)), biasers, evidence)
        results = self.correct([attempt.result for attempt in attempts], evidence, steers(biasers))
        return results if x.dim() == 3 else results[0]

    def _first_pass(
        self, decode: Callable[[], list[Attempt]], biasers: list[Biaser], evidence: Sequence[Evidence]
    ) -> list[Attempt]:
        """The stock search, with whatever the options put into it: shallow fusion, an adapter, a prompt."""
        options, adapted = biasers[0].options, self.speech2text.adapted
        if (options.prompt or options.context) and len(biasers) > 1:
            raise EarmarkError("prompts differ in length, and ESPnet cannot batch those: use batch_size 1")
        if adapted or options.prompt or steers(biasers):
            biasers = without_silent(biasers, evidence)
        adapted = adapted if any(biaser.phrases for biaser in biasers) else None
        scorer = self._rewards(biasers) if steers(biasers) else None
        prompt = prompt_text(biasers[0].phrases, options)
        if not (scorer or adapted or prompt):
            return decode()
        with ExitStack() as stack:
            if adapted:
                scorer = stack.enter_context(
                    adapted.searching(self.search, biasers, self.speech2text.tokenizer, scorer)
                )
            if scorer:
                stack.enter_context(scoring(self.search, BIASING, scorer))
            if prompt:
                stack.enter_context(self._prompting(prompt))
            attempts = decode()
        return unless_misled(attempts, decode, biasers[0], prompt)

    def _rewards(self, biasers: list[Biaser]) -> ListScorer:
        options, tokenizer = biasers[0].options, self.speech2text.tokenizer
        if options.reward == "flat" and not options.refund and isinstance(tokenizer, WhisperTokenizer):
            return TrieScorer(biasers, tokenizer)
        return RewardScorer(ContextGraph.of(biasers), self.model.eos)

    def _attempts(self, x: torch.Tensor, forward: Callable[[], list[Any]]) -> list[Attempt]:
        with self._retrying_without_lists():
            rows = forward() if x.dim() == 3 else [forward()]
        attempts, prompt_length = [], self.search._primer_length()
        for row, hypotheses in enumerate(rows):
            if (adapted := self.speech2text.adapted) and self.search.scorers.get("decoder") is adapted:
                hypotheses = [with_tokens(each, adapted.written(row, each.yseq.tolist())) for each in hypotheses]
            if not hypotheses:
                attempts.append(Attempt((hypotheses, prompt_length), ""))
                continue
            _, tokens = split_hypothesis(hypotheses[0], prompt_length, self.model.eos)
            mean_log_prob = float(hypotheses[0].scores.get("decoder", 0)) / (len(tokens) + 1)
            text = self.speech2text.attachment.vocabulary.text(tokens)
            attempts.append(Attempt((hypotheses, prompt_length), text, mean_log_prob))
        return attempts

    @contextmanager
    def _retrying_without_lists(self) -> Iterator[None]:
        """If it finds nothing, ESPnet calls `forward` again with a part of the batch, where the rewards do not fit."""

        def retry(*args: Any, **kwargs: Any) -> Any:
            for scorers in (self.search.scorers, self.search.full_scorers):
                scorers.pop(BIASING, None)
            return type(self.search).forward(self.search, *args, **kwargs)

        self.search.forward = retry
        try:
            yield
        finally:
            self.install()

    @contextmanager
    def _prompting(self, text: str) -> Iterator[None]:
        before, task = self.search.hyp_primer, self.search._primers(1, "cpu")[0].tolist()
        self.search.set_hyp_primer(self.speech2text.tokenizer.previous_text(text) + task)
        try:
            yield
        finally:
            self.search.set_hyp_primer(before)


class BiasedOnlineSearch(BiasedSearch):
    """For a streaming search, whose hypotheses are corrected after each chunk."""

    def __call__(self, *args: Any, **kwargs: Any) -> list[Any]:
        steers(self.biasers(1), takes_rewards=False)
        hypotheses, search = self.stock(*args, **kwargs), self.search
        has_ctc = "ctc" in search.scorers and bool(search.block_size)  # otherwise its frames are not all kept
        evidence = search_evidence(self.speech2text, [search.encbuffer], has_ctc)
        return self.correct([(hypotheses, search._primer_length())], evidence)[0]


class BiasedTransducerSearch(BiasedSearch):
    """For a transducer's `search_algorithm`, which takes no scorers. Its hypotheses start with a blank."""

    def __call__(self, encoded: torch.Tensor) -> list[Any]:
        steers(self.biasers(1), takes_rewards=False)
        return self.correct([(self.stock(encoded), 1)], [transducer_evidence(self.speech2text, encoded)])[0]
