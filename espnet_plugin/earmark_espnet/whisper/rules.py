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

SEARCH_HOOKS = tuple(
    f"beam_search.{name}"
    for name in ("_nbest", "_primers", "_primer_length", "_batch_select", "_expand_over_beam", "post_process")
)
TEMPERATURES = (0.2, 0.4, 0.6, 0.8, 1.0)
# A hypothesis is looked at for a loop once it has this many tokens, which 30 s of English speech seldom pass, and
# then at every so many steps.
LOOP_FROM, LOOP_EVERY = 128, 16
NOISE = "noise"  # among the scorers


class WhisperRules:
    """Takes the place of four methods of a search."""

    def __init__(self, search: BatchBeamSearch, decoder: Any, tokenizer: Any, nbest: int) -> None:
        self.search, self.decoder, self.tokenizer, self.nbest = search, decoder, tokenizer, nbest

    def install(self) -> None:
        self.search.forward, self.search.post_process, self.search._nbest = self.forward, self.post_process, self.rank
        self.search._expand_over_beam = self.spread

    def spread(self, x: torch.Tensor, _: torch.Tensor) -> tuple[torch.Tensor, None]:
        """One frame for each hypothesis, where ESPnet would copy them all. The decoder has its own."""
        return x[:, :1].repeat_interleave(self.search.beam_size, 0), None

    def forward(self, x: torch.Tensor, *args: Any, **kwargs: Any) -> list[Any]:
        audio = self.decoder.project_once(x)
        kwargs.pop("x_lengths", None)  # Whisper's frames are never padding

        def decode(rows: list[int]) -> list[list[Hypothesis]]:
            if x.dim() == 2:
                return [BatchBeamSearch.forward(self.search, x, *args, **kwargs)]
            primer = self.search.hyp_primer
            self.search.set_hyp_primer([self.search._primers(len(x), "cpu")[row].tolist() for row in rows])
            try:
                return BatchBeamSearch.forward(self.search, x if len(rows) == len(x) else x[rows], *args, **kwargs)
            finally:
                self.search.set_hyp_primer(primer)

        results, failed = decode(list(range(len(audio)))), []
        for row, hypotheses in enumerate(results):
            is_unlikely = bool(hypotheses) and self._mean_log_prob(hypotheses[0]) < MIN_MEAN_LOG_PROB
            if is_unlikely and self.decoder.is_silent(audio, row):
                results[row] = [self._emptied(hypotheses[0])]
            elif is_unlikely or (hypotheses and self._loops(hypotheses[0].yseq)):
                failed.append(row)
        if failed and self._is_alone():
            self._sample_again(results, failed, decode)
        return results if x.dim() == 3 else results[0]

    def rank(self, ended: list[Hypothesis]) -> list[Hypothesis]:
        """By the score for each token. Every token costs something, so by the total an early end would win."""
        return sorted(ended, key=self._score_per_token, reverse=True)

    def post_process(
        self, step: int, maxlen: Any, minlen: Any, ratio: float, running: BatchHypothesis, ended: list[Any]
    ) -> BatchHypothesis:
        """Finish an utterance once a beam's worth of hypotheses have ended, and no running one leads them.

        ESPnet's own end detection lets Whisper's losing hypotheses ramble on for hundreds of steps.
        """
        if step >= LOOP_FROM and step % LOOP_EVERY == 0:
            running.yseq[[self._loops(sequence) for sequence in running.yseq], -1] = self.search.eos
        is_batch = isinstance(maxlen, list)  # whose utterances all have the same limits
        by_utterance = [ended[row] for row in running.states["decoder"][0][0].rows] if is_batch else [ended]
        running = BatchBeamSearch.post_process(self.search, step, maxlen, minlen, ratio, running, by_utterance)
        if not len(running):
            return running
        scores = running.score.cpu().masked_fill(~running.active_mask(), -torch.inf)
        leads = (scores.view(running.n_utt, -1).amax(1) / (step + 1)).tolist()
        done = running.done_mask().clone()
        for utterance, (hypotheses, lead) in enumerate(zip(by_utterance, leads, strict=True)):
            leaders = sum(self._score_per_token(each) >= lead for each in hypotheses)
            done[utterance] |= leaders >= self.nbest and len(hypotheses) >= self.search.beam_size
        running = running.replace(done=done)
        can_shrink = done.any() and not done.all() and self.search.scorers.keys() <= {"decoder", NOISE}
        return self._without_done(running) if can_shrink else running

    def _without_done(self, running: BatchHypothesis) -> BatchHypothesis:
        """ESPnet would go on computing for them until the whole batch is done."""
        left, beam = (~running.done_mask()).nonzero()[:, 0].tolist(), running.n_hyp_per_utt
        kept = [utterance * beam + place for utterance in left for place in range(beam)]
        shrunk, audio = self.search._batch_select(running, kept), running.states["decoder"][0][0].only(left)
        states = {**shrunk.states, "decoder": [(audio, *rest) for _, *rest in shrunk.states["decoder"]]}
        return shrunk.replace(states=states, n_utt=len(left), active=running.active_mask()[kept], done=None)

    def _sample_again(self, rows: list[list[Hypothesis]], failed: list[int], decode: Callable[..., Any]) -> None:
        """At rising temperatures until each row passes. One that never does keeps its best that is no loop."""

        def quality(hypotheses: list[Hypothesis]) -> tuple[bool, float]:
            return not self._loops(hypotheses[0].yseq), self._mean_log_prob(hypotheses[0])

        beam, self.search.beam_size = self.search.beam_size, 1
        try:
            for temperature in TEMPERATURES:
                with scoring(self.search, NOISE, _GumbelNoise(temperature, self.search.n_vocab)):
                    samples = decode(failed)
                for row, sampled in zip(failed, samples, strict=True):
                    sample = [each._replace(score=each.scores["decoder"]) for each in sampled]
                    rows[row] = max(filter(None, [rows[row], sample]), key=quality)
                failed = [row for row in failed if quality(rows[row]) < (True, MIN_MEAN_LOG_PROB)]
                if not failed:
                    break
        finally:
            self.search.beam_size = beam

    def _is_alone(self) -> bool:
        """Whether no list has a hand in the search. One that has is held against a plain search instead."""
        return [scorer for name, scorer in self.search.scorers.items() if name != NOISE] == [self.decoder]

    def _length(self, hypothesis: Hypothesis) -> int:
        """With its end token."""
        return len(hypothesis.yseq) - self.search._primer_length()

    def _score_per_token(self, hypothesis: Hypothesis) -> float:
        return float(hypothesis.score) / self._length(hypothesis)

    def _mean_log_prob(self, hypothesis: Hypothesis) -> float:
        return float(hypothesis.scores["decoder"]) / self._length(hypothesis)

    def _loops(self, sequence: torch.Tensor) -> bool:
        return is_loop(self.tokenizer.ids2text(sequence[self.search._primer_length() :].tolist()))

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
