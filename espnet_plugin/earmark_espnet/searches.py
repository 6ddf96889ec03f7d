"""Wrappers around ESPnet's own searches: they steer before, and verify or spot after."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import torch

from earmark.errors import EarmarkError
from earmark.phrases import PhraseList
from earmark.phrases.prompt import is_echo, prompt_text
from earmark.search.astray import is_doubtful, is_loop, went_astray
from earmark.search.attachment import Job
from earmark.search.biaser import Biaser
from earmark.search.rewards import rewards_of
from earmark.search.swaps import apply_swaps
from earmark_espnet.listeners import Listener, TransducerListener, WhisperListener
from earmark_espnet.scorer import RewardScorer

NAME = "biasing"  # among the scorers


def model_of(speech2text: Any) -> Any:
    return getattr(speech2text, "asr_model", None) or speech2text.s2t_model


@dataclass
class Utterance(Job):
    """A job with what is needed afterward to time its best hypothesis."""

    listener: Any = None
    prompt: list[int] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)

    @cached_property
    def heeded(self) -> Biaser:
        """No list if there is no speech: decoders write words even then, which must not be made into phrases."""
        speech = not self.biaser.phrases or self.listener.hears_speech(self.biaser.vocabulary.special)
        return self.biaser if speech else _unlisted(self.biaser)


class BiasedSearch:
    """What every wrapper does with the hypotheses of its search."""

    def __init__(self, speech2text: Any) -> None:
        self.speech2text, self.model = speech2text, model_of(speech2text)

    def take_jobs(self, count: int) -> list[Utterance]:
        with self.speech2text.attachment.call() as call:
            return call.take(count, Utterance)

    def verify(self, hypotheses: list[Any], job: Utterance, biaser: Biaser, prompt_length: int) -> list[Any]:
        """The hypotheses that will be returned, verified. Those that become alike are merged."""
        distinct: dict[tuple[int, ...], Any] = {}
        tokenize = biaser.vocabulary.checked(self.tokenize)
        for rank, hypothesis in enumerate(hypotheses):
            sequence = hypothesis.yseq if isinstance(hypothesis.yseq, list) else hypothesis.yseq.tolist()
            stop = len(sequence) - (len(sequence) > prompt_length and sequence[-1] == self.model.eos)
            prompt, tokens = sequence[:prompt_length], sequence[prompt_length:stop]
            if rank < self.speech2text.nbest:
                swaps, changes = job.listener.revise(biaser, prompt, tokens, tokenize)
                tokens = apply_swaps(tokens, swaps)
                hypothesis = _with_tokens(hypothesis, [*prompt, *tokens, *sequence[stop:]]) if swaps else hypothesis
            if not rank:
                job.changes, job.prompt, job.tokens = changes, prompt, tokens
            distinct.setdefault(tuple(tokens), hypothesis)
        return list(distinct.values())

    def tokenize(self, text: str) -> list[int]:
        tokenizer = self.speech2text.tokenizer
        return self.speech2text.converter.tokens2ids(tokenizer.text2tokens(text)) if tokenizer else []


class BiasedBeamSearch(BiasedSearch):
    """Stands in for the `forward` of a beam search, whose class ESPnet insists on."""

    def __call__(self, *args: Any, **kwargs: Any) -> list[Any]:
        search = self.speech2text.beam_search
        forward = partial(type(search).forward, search)
        given = inspect.signature(forward).bind(*args, **kwargs).arguments
        x, lengths = given["x"], given.get("x_lengths")
        rows = [x] if x.dim() == 2 else [row[: None if lengths is None else lengths[i]] for i, row in enumerate(x)]
        jobs = self.take_jobs(len(rows))
        adapted: Any = self.speech2text.adapted if any(job.biaser.phrases for job in jobs) else None
        self._listen(jobs, x, rows, adapted or getattr(self.model, "decoder", None))
        # Where the search consults a CTC head, the spotter does better than rewards, and harms other words less.
        steers = jobs[0].biaser.steers(1 if "ctc" in search.scorers else search.beam_size)
        decode = partial(self._prompted, search, partial(forward, **given), jobs, batched=x.dim() == 3)
        with ExitStack() as stack:
            scorer = None
            if steers and any(job.biaser.phrases for job in jobs):
                scorer = RewardScorer(rewards_of([job.heeded for job in jobs]), self.model.eos)
            if adapted:
                biasers = [job.heeded for job in jobs]
                scorer = stack.enter_context(adapted.searching(search, biasers, self.speech2text.tokenizer, scorer))
            if scorer:
                stack.enter_context(scoring(search, scorer))
            results, prompt_length = decode()
        for row, hypotheses in enumerate(results if adapted else ()):
            hypotheses[:] = [_with_tokens(each, adapted.written(row, each.yseq.tolist())) for each in hypotheses]
        if (scorer or adapted) and jobs[0].biaser.options.refund:
            results, prompt_length = _unless_astray(results, prompt_length, decode, jobs[0].biaser)
        verified = [self.verify(own, job, job.heeded, prompt_length) for job, own in zip(jobs, results, strict=True)]
        return verified if x.dim() == 3 else verified[0]

    def _search(self, search: Any, forward: Any, batched: bool) -> list[Any]:
        """If it finds nothing, ESPnet calls `forward` again with a part of the batch, where no list would fit."""

        def retry(*args: Any, **kwargs: Any) -> Any:
            for scorers in (search.scorers, search.full_scorers):
                scorers.pop(NAME, None)
            return type(search).forward(search, *args, **kwargs)

        search.forward = retry
        try:
            return forward() if batched else [forward()]
        finally:
            search.forward = self

    def _listen(self, jobs: list[Utterance], x: torch.Tensor, rows: list[torch.Tensor], decoder: Any) -> None:
        heard = decoder.listen(x) if hasattr(decoder, "listen") else None
        # OWSM's CTC head writes what was said even when its decoder translates, so there the search must ask for it.
        spots = "ctc" in self.speech2text.beam_search.scorers or hasattr(self.speech2text, "asr_model")
        for i, (job, row) in enumerate(zip(jobs, rows, strict=True)):
            job.listener = (
                WhisperListener(self.model, row, decoder, heard.only(i)) if heard else Listener(self.model, row, spots)
            )

    def _prompted(self, search: Any, forward: Any, jobs: list[Utterance], batched: bool) -> tuple[list[Any], int]:
        """Each row's hypotheses, and the prompt's length. An answer that echoes the list is decoded again without."""
        options, before = jobs[0].biaser.options, search.hyp_primer
        if options.prompt or options.context:
            if len(jobs) > 1:
                raise EarmarkError("prompts differ in length, and ESPnet cannot batch those: use batch_size 1")
            biaser, task = jobs[0].heeded, search._primers(1, "cpu")[0].tolist()
            if text := prompt_text(biaser.phrases, options):
                primer = self.speech2text.tokenizer.previous_text(text) + task
                search.set_hyp_primer(primer)
                try:
                    results = self._search(search, forward, batched)
                finally:
                    search.set_hyp_primer(before)
                answer = results[0][0].yseq[len(primer) :].tolist()
                if not is_echo(biaser.vocabulary.read(answer).text, text):
                    return results, len(primer)
        return self._search(search, forward, batched), search._primer_length()


class BiasedOnlineSearch(BiasedSearch):
    """For a streaming search, whose hypotheses are corrected after each chunk."""

    def __call__(self, *args: Any, **kwargs: Any) -> list[Any]:
        search, (job,) = self.speech2text.beam_search, self.take_jobs(1)
        job.biaser.require_verifier()
        hypotheses = type(search).forward(search, *args, **kwargs)
        job.listener = Listener(self.model, search.encbuffer, "ctc" in search.scorers and bool(search.block_size))
        return self.verify(hypotheses, job, job.heeded, search._primer_length())


class BiasedTransducerSearch(BiasedSearch):
    """Stands in for a transducer's `search_algorithm`, which takes no scorers."""

    def __init__(self, speech2text: Any) -> None:
        super().__init__(speech2text)
        self.stock = speech2text.beam_search_transducer.search_algorithm

    def __call__(self, encoded: torch.Tensor) -> list[Any]:
        (job,) = self.take_jobs(1)
        job.biaser.require_verifier()
        job.listener = TransducerListener(self.model, encoded)
        return self.verify(self.stock(encoded), job, job.biaser, prompt_length=1)


@contextmanager
def scoring(search: Any, scorer: RewardScorer) -> Iterator[None]:
    search.scorers[NAME] = search.full_scorers[NAME] = scorer
    search.weights[NAME] = scorer.weight
    try:
        yield
    finally:
        for entries in (search.scorers, search.full_scorers, search.weights):
            entries.pop(NAME, None)


def _unless_astray(results: list[Any], prompt_length: int, decode: Any, biaser: Biaser) -> tuple[list[Any], int]:
    """A row that its list has misled gets the hypotheses of the unbiased `decode`, and is left to the verifier."""

    def text(hypotheses: list[Any]) -> str:
        return "".join(biaser.vocabulary.read(best.yseq[prompt_length:].tolist()).text for best in hypotheses[:1])

    def mean_log_prob(best: Any) -> float:
        return float(best.scores.get("decoder", 0)) / max(len(best.yseq) - prompt_length, 1)

    doubted = [bool(own) and is_doubtful(text(own), mean_log_prob(own[0])) for own in results]
    if not any(doubted):
        return results, prompt_length
    plain, plain_prompt_length = decode()
    if plain_prompt_length != prompt_length:  # one of the two echoed its prompt, and a prompt means one row
        return (plain, plain_prompt_length) if is_loop(text(results[0])) else (results, prompt_length)
    rows = zip(results, plain, doubted, strict=True)
    kept = [again if doubt and went_astray(text(own), text(again)) else own for own, again, doubt in rows]
    return kept, prompt_length


def _unlisted(biaser: Biaser) -> Biaser:
    return Biaser(PhraseList(), biaser.vocabulary, biaser.options)


def _with_tokens(hypothesis: Any, sequence: list[int]) -> Any:
    if isinstance(hypothesis, tuple):
        return hypothesis._replace(yseq=hypothesis.yseq.new_tensor(sequence))  # type: ignore[attr-defined]
    changed = copy.copy(hypothesis)
    changed.yseq = sequence
    return changed
