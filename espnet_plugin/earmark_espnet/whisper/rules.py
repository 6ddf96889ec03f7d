"""Whisper's rules for length, silence and failed decodes (Radford et al. 2022, section 4.5), in ESPnet's search.

Unlike its authors' code, this draws one seeded sample at each temperature and not five, and it ends a loop early.
"""

from collections.abc import Callable
from typing import Any

import torch
from espnet2.legacy.nets.batch_beam_search import BatchBeamSearch, BatchHypothesis
from espnet2.legacy.nets.beam_search import Hypothesis
from espnet2.legacy.nets.scorer_interface import BatchScorerInterface

from earmark.search.first_pass import MIN_MEAN_LOG_PROB, is_loop
from earmark_espnet.scorer import scoring

SEARCH_HOOKS = ("beam_search._nbest", "beam_search._primer_length", "beam_search.post_process")
TEMPERATURES = (0.2, 0.4, 0.6, 0.8, 1.0)
# A hypothesis is looked at for a loop once it has this many tokens, which 30 s of English speech seldom pass, and
# then at every so many steps.
LOOP_FROM, LOOP_EVERY = 128, 16
NOISE = "noise"  # among the scorers


class WhisperRules:
    """Takes the place of three methods of a search."""

    def __init__(self, search: BatchBeamSearch, decoder: Any, tokenizer: Any, nbest: int) -> None:
        self.search, self.decoder, self.tokenizer, self.nbest = search, decoder, tokenizer, nbest

    def install(self) -> None:
        self.search.forward, self.search.post_process, self.search._nbest = self.forward, self.post_process, self.rank

    def forward(self, x: torch.Tensor, *args: Any, **kwargs: Any) -> list[Any]:
        audio = self.decoder.project_once(x)

        def decode() -> list[list[Hypothesis]]:
            results = BatchBeamSearch.forward(self.search, x, *args, **kwargs)
            return results if x.dim() == 3 else [results]

        rows, failed = decode(), []
        for row, hypotheses in enumerate(rows):
            is_unlikely = bool(hypotheses) and self._mean_log_prob(hypotheses[0]) < MIN_MEAN_LOG_PROB
            if is_unlikely and self.decoder.is_silent(audio.only(row)):
                rows[row] = [self._emptied(hypotheses[0])]
            elif is_unlikely or (hypotheses and self._loops(hypotheses[0].yseq)):
                failed.append(row)
        if failed and self._is_alone():
            self._sample_again(rows, failed, decode)
        return rows if x.dim() == 3 else rows[0]

    def rank(self, ended: list[Hypothesis]) -> list[Hypothesis]:
        """By the score for each token. Every token costs something, so by the total an early end would win."""
        return sorted(ended, key=self._score_per_token, reverse=True)

    def post_process(self, step: int, *arguments: Any) -> BatchHypothesis:
        """Finish an utterance once a beam's worth of hypotheses have ended, and no running one leads them.

        ESPnet's own end detection lets Whisper's losing hypotheses ramble on for hundreds of steps.
        """
        *_, running, ended = arguments
        if step >= LOOP_FROM and step % LOOP_EVERY == 0:
            running.yseq[[self._loops(sequence) for sequence in running.yseq], -1] = self.search.eos
        running = BatchBeamSearch.post_process(self.search, step, *arguments)
        if not len(running):
            return running
        scores = running.score.cpu().masked_fill(~running.active_mask(), -torch.inf)
        leads = (scores.view(running.n_utt, -1).amax(1) / (step + 1)).tolist()
        by_utterance = ended if ended and isinstance(ended[0], list) else [ended]
        done = running.done_mask().clone()
        for utterance, (hypotheses, lead) in enumerate(zip(by_utterance, leads, strict=False)):
            leaders = sum(self._score_per_token(each) >= lead for each in hypotheses)
            done[utterance] |= leaders >= self.nbest and len(hypotheses) >= self.search.beam_size
        return running.replace(done=done)

    def _sample_again(self, rows: list[list[Hypothesis]], failed: list[int], decode: Callable[[], Any]) -> None:
        """At rising temperatures until each row passes. One that never does keeps its best that is no loop."""

        def quality(hypotheses: list[Hypothesis]) -> tuple[bool, float]:
            return not self._loops(hypotheses[0].yseq), self._mean_log_prob(hypotheses[0])

        beam, self.search.beam_size = self.search.beam_size, 1
        try:
            for temperature in TEMPERATURES:
                with scoring(self.search, NOISE, _GumbelNoise(temperature, self.search.n_vocab)):
                    samples = decode()
                for row in failed:
                    sample = [each._replace(score=each.scores["decoder"]) for each in samples[row]]
                    rows[row] = max(filter(None, [rows[row], sample]), key=quality)
                failed = [row for row in failed if quality(rows[row]) < (True, MIN_MEAN_LOG_PROB)]
                if not failed:
                    break
        finally:
            self.search.beam_size = beam

    def _is_alone(self) -> bool:
        """Whether no list has a hand in the search. One that has is held against a plain search instead."""
        return list(self.search.scorers.values()) == [self.decoder]

    def _length(self, hypothesis: Hypothesis) -> int:
        """With its end token."""
        return len(hypothesis.yseq) - self.search._primer_length()

    def _score_per_token(self, hypothesis: Hypothesis) -> float:
        return float(hypothesis.score) / self._length(hypothesis)

    def _mean_log_prob(self, hypothesis: Hypothesis) -> float:
        return float(hypothesis.scores["decoder"]) / self._length(hypothesis)

    def _loops(self, sequence: torch.Tensor) -> bool:
        tokens = [token for token in sequence[self.search._primer_length() :].tolist() if token < self.search.eos]
        return is_loop(self.tokenizer.tokens2text(self.tokenizer.ids2tokens(tokens)))

    def _emptied(self, hypothesis: Hypothesis) -> Hypothesis:
        prompt = hypothesis.yseq[: self.search._primer_length()]
        return hypothesis._replace(yseq=self.search.append_token(prompt, self.search.eos))


def was_sampled(hypothesis: Hypothesis) -> bool:
    """Whether it took the place of a decode that failed."""
    return NOISE in hypothesis.scores


class _GumbelNoise(BatchScorerInterface):
    """With this added, a greedy search samples. Every row gets the same noise, so a batch changes nothing."""

    def __init__(self, temperature: float, vocab_size: int) -> None:
        self.weight, self.vocab_size = temperature, vocab_size
        self.random = torch.Generator().manual_seed(round(100 * temperature))

    def batch_score(self, ys: torch.Tensor, states: list[Any], xs: torch.Tensor) -> tuple[torch.Tensor, list[Any]]:
        exponential = torch.empty(self.vocab_size).exponential_(generator=self.random)
        noise = -exponential.clamp(min=torch.finfo().tiny).log()
        return noise.to(xs).expand(len(ys), -1), states
