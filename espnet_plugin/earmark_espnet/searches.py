"""Wrappers around ESPnet's own searches: they steer or spot before, and verify after."""

import copy
import inspect
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import torch

from earmark.errors import EarmarkError
from earmark.phrases import PhraseList
from earmark.phrases.prompt import is_echo, prompt_text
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
                swaps, changes = biaser.verify(
                    tokens, tokenize, partial(job.listener.losses, prompt, tokens), job.listener.judge
                )
                tokens = apply_swaps(tokens, swaps)
                hypothesis = _with_tokens(hypothesis, [*prompt, *tokens, *sequence[stop:]]) if swaps else hypothesis
            if not rank:
                job.changes, job.prompt, job.tokens = changes or job.changes, prompt, tokens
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
        adapted = self.speech2text.adapted if any(job.biaser.phrases for job in jobs) else None
        self._listen(jobs, x, rows, adapted or getattr(self.model, "decoder", None))
        spots = "decoder" not in search.scorers and any(job.biaser.searches for job in jobs)
        with ExitStack() as stack:
            scorer = None
            if spots:
                stack.enter_context(spotting(self.model, x, jobs, [len(row) for row in rows]))
            elif any(job.biaser.searches for job in jobs) and jobs[0].biaser.steers(search.beam_size):
                scorer = RewardScorer(rewards_of([job.heeded for job in jobs]), self.model.eos)
            if adapted:
                biasers = [job.heeded for job in jobs]
                scorer = stack.enter_context(adapted.searching(search, biasers, self.speech2text.tokenizer, scorer))
            if scorer:
                stack.enter_context(scoring(search, scorer))
            results, prompt_length = self._prompted(search, partial(forward, **given), jobs, batched=x.dim() == 3)
        for row, (job, hypotheses) in enumerate(zip(jobs, [results] if x.dim() == 2 else results, strict=True)):
            if adapted:
                hypotheses[:] = [_with_tokens(each, adapted.written(row, each.yseq.tolist())) for each in hypotheses]
            hypotheses[:] = self.verify(hypotheses, job, _unlisted(job.biaser) if spots else job.heeded, prompt_length)
        return results

    def _search(self, search: Any, forward: Any) -> list[Any]:
        """If it finds nothing, ESPnet calls `forward` again with a part of the batch, where no list would fit."""

        def retry(*args: Any, **kwargs: Any) -> Any:
            for scorers in (search.scorers, search.full_scorers):
                scorers.pop(NAME, None)
            return type(search).forward(search, *args, **kwargs)

        search.forward = retry
        try:
            return forward()
        finally:
            search.forward = self

    def _listen(self, jobs: list[Utterance], x: torch.Tensor, rows: list[torch.Tensor], decoder: Any) -> None:
        heard = decoder.listen(x) if hasattr(decoder, "listen") else None
        for i, (job, row) in enumerate(zip(jobs, rows, strict=True)):
            weights = self.speech2text.beam_search.weights
            job.listener = (
                WhisperListener(self.model, row, decoder, heard.only(i))
                if heard
                else Listener(self.model, row, weights)
            )

    def _prompted(self, search: Any, forward: Any, jobs: list[Utterance], batched: bool) -> tuple[list[Any], int]:
        """The results and the length of their prompt. An answer that only echoes the list is decoded again without."""
        options, before = jobs[0].biaser.options, search.hyp_primer
        if options.prompt or options.context:
            if len(jobs) > 1:
                raise EarmarkError("prompts differ in length, and ESPnet cannot batch those: use batch_size 1")
            biaser, task = jobs[0].heeded, search._primers(1, "cpu")[0].tolist()
            if text := prompt_text(biaser.phrases, options):
                primer = self.speech2text.tokenizer.previous_text(text) + task
                search.set_hyp_primer(primer)
                try:
                    results = self._search(search, forward)
                finally:
                    search.set_hyp_primer(before)
                answer = (results[0] if batched else results)[0].yseq[len(primer) :].tolist()
                if not is_echo(biaser.vocabulary.read(answer).text, text):
                    return results, len(primer)
        return self._search(search, forward), search._primer_length()


class BiasedOnlineSearch(BiasedSearch):
    """For a streaming search. The list of an utterance's first chunk steers it, and the last chunk is verified."""

    rewards: RewardScorer | None = None

    def __call__(self, x: torch.Tensor, *args: Any, is_final: bool = True, **kwargs: Any) -> list[Any]:
        search, (job,) = self.speech2text.beam_search, self.take_jobs(1)
        if search.running_hyps is None:
            steers = (
                job.biaser.searches
                and job.biaser.steers(search.beam_size)
                and search.block_size
                and not search.time_sync
            )
            self.rewards = RewardScorer(rewards_of([job.biaser]), self.model.eos) if steers else None
        with scoring(search, self.rewards) if self.rewards else ExitStack():
            hypotheses = type(search).forward(search, x, *args, is_final=is_final, **kwargs)
        job.listener = Listener(self.model, search.encbuffer, search.weights)
        return self.verify(hypotheses, job, job.heeded, search._primer_length()) if is_final else hypotheses


class BiasedTransducerSearch(BiasedSearch):
    """Stands in for a transducer's `search_algorithm`, which takes no scorers."""

    def __init__(self, speech2text: Any) -> None:
        super().__init__(speech2text)
        self.stock = speech2text.beam_search_transducer.search_algorithm

    def __call__(self, encoded: torch.Tensor) -> list[Any]:
        (job,) = self.take_jobs(1)
        job.listener = TransducerListener(self.model, encoded, {})
        return self.verify(self.stock(encoded), job, job.biaser, prompt_length=1)


@contextmanager
def scoring(search: Any, scorer: RewardScorer) -> Iterator[None]:
    search.scorers[NAME] = search.full_scorers[NAME] = scorer
    search.weights[NAME] = 1.0
    try:
        yield
    finally:
        for entries in (search.scorers, search.full_scorers, search.weights):
            entries.pop(NAME, None)


@contextmanager
def spotting(model: Any, encoded: torch.Tensor, jobs: Sequence[Job], lengths: Sequence[int]) -> Iterator[None]:
    """In the meantime, the CTC head's output for `encoded` has the spotter's phrases on its best path."""
    log_probs = model.ctc.log_softmax(encoded if encoded.dim() == 3 else encoded[None]).detach()
    for row, job, length in zip(log_probs, jobs, lengths, strict=True):
        rewritten, job.changes = job.biaser.spot(row[:length].float().cpu().numpy(), model.blank_id)
        if rewritten is not None:
            row[:length] = torch.from_numpy(rewritten)
    with model.ctc.ctc_lo.register_forward_hook(lambda _, __, output: log_probs.clone().view_as(output)):
        yield


def _unlisted(biaser: Biaser) -> Biaser:
    return Biaser(PhraseList(), biaser.vocabulary, biaser.options)


def _with_tokens(hypothesis: Any, sequence: list[int]) -> Any:
    if isinstance(hypothesis, tuple):
        return hypothesis._replace(yseq=hypothesis.yseq.new_tensor(sequence))  # type: ignore[attr-defined]
    changed = copy.copy(hypothesis)
    changed.yseq = sequence
    return changed
