"""Mixins for NeMo's three kinds of decoding. Each wraps NeMo's own search, and none has a search of its own."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from nemo.collections.asr.parts.submodules.ctc_decoding import AbstractCTCDecoding
from nemo.collections.asr.parts.submodules.multitask_decoding import AbstractMultiTaskDecoding
from nemo.collections.asr.parts.submodules.rnnt_decoding import AbstractRNNTDecoding
from nemo.collections.asr.parts.utils.rnnt_utils import Hypothesis

from earmark.errors import EarmarkError
from earmark.mixins import Mixin, mix, unmix
from earmark.search.attachment import Attachment, Job
from earmark.search.attention import attention_losses, in_one_batch
from earmark.search.biaser import Biaser
from earmark_nemo import fusion
from earmark_nemo.hypotheses import as_list, respell, swap_tokens
from earmark_nemo.tokens import tokenizer_of
from earmark_nemo.transducer import TransducerVerifier, evaluating


class BiasedDecoding(Mixin):
    attachment: Attachment
    strategies: tuple[str, ...]

    def take_jobs(self, count: int) -> list[Job] | None:
        """None if no utterance has a list, so that the stock decoding runs untouched."""
        with self.attachment.call() as call:
            jobs = call.take(count)
        if not any(job.biaser.phrases for job in jobs):
            return None
        check_strategy(self)
        return jobs

    def around(self, search: Callable[..., list[Any]]) -> Any:
        """A stock copy of this decoding that gets its raw hypotheses from `search`, and does the rest as ever."""
        stock: Any = copy.copy(self)
        unmix(stock)
        stock.decoding = lambda **arguments: (search(**arguments),)
        return stock

    def revise(self, results: list[Any], jobs: list[Job], verify: Callable[[int, Hypothesis], Any]) -> list[Any]:
        """Verify each hypothesis. Those of an n-best list that become alike are merged."""
        for row, (result, job) in enumerate(zip(results, jobs, strict=True)):
            hypotheses, distinct = getattr(result, "n_best_hypotheses", [result]), dict[tuple[int, ...], Hypothesis]()
            for hypothesis in hypotheses:
                swaps, changes = verify(row, hypothesis)
                if swaps:
                    swap_tokens(hypothesis, swaps, changes)
                if hypothesis is hypotheses[0]:
                    job.changes = changes
                distinct.setdefault(tuple(as_list(hypothesis.y_sequence)), hypothesis)
            hypotheses[:] = distinct.values()
        return results

    def finish(self, results: list[Any], jobs: list[Job]) -> list[Any]:
        for result, job in zip(results, jobs, strict=True):
            for rank, hypothesis in enumerate(result if isinstance(result, list) else [result]):
                respell(hypothesis, job.biaser, () if rank else job.changes)
        return results


class BiasedCTC(BiasedDecoding):
    """The spotter writes its phrases into the log-probabilities, so timestamps and confidence follow by themselves."""

    strategies = ("greedy_batch", "greedy", "beam_batch")

    def ctc_decoder_predictions_tensor(
        self, decoder_outputs: torch.Tensor, decoder_lengths: torch.Tensor | None = None, *args: Any, **kwargs: Any
    ) -> list[Any]:
        jobs = self.take_jobs(decoder_outputs.shape[self.batch_dim_index])
        if jobs and decoder_outputs.dim() != 3:
            raise EarmarkError("a list cannot correct bare labels: give the decoding the model's log-probabilities")
        spotted = self._spot(decoder_outputs, decoder_lengths, jobs) if jobs else decoder_outputs
        results = self.stock.ctc_decoder_predictions_tensor(spotted, decoder_lengths, *args, **kwargs)
        return self.finish(results, jobs) if jobs else results

    def _spot(self, outputs: torch.Tensor, lengths: torch.Tensor | None, jobs: list[Job]) -> torch.Tensor:
        spotted = outputs.detach().clone()
        rows = spotted.movedim(self.batch_dim_index, 0)
        on_host, stops = rows.float().cpu().numpy(), [None] * len(jobs) if lengths is None else lengths.tolist()
        for row, (job, stop) in enumerate(zip(jobs, stops, strict=True)):
            rewritten, job.changes = job.biaser.spot(on_host[row, :stop], self.blank_id)
            if rewritten is not None:
                rows[row, :stop] = torch.from_numpy(rewritten)
        return spotted


class BiasedTransducer(BiasedDecoding):
    """What the search wrote is corrected afterward. Rewards in its beam add little to that, and much time."""

    strategies = ("greedy_batch", "greedy", "malsd_batch", "maes_batch")

    def rnnt_decoder_predictions_tensor(
        self,
        encoder_output: torch.Tensor,
        encoded_lengths: torch.Tensor,
        return_hypotheses: bool = False,
        partial_hypotheses: list[Hypothesis] | None = None,
    ) -> list[Any]:
        jobs = self.take_jobs(len(encoder_output))
        verifier = TransducerVerifier(self, encoder_output, encoded_lengths, partial_hypotheses)
        if not jobs:
            return self.stock.rnnt_decoder_predictions_tensor(
                encoder_output, encoded_lengths, return_hypotheses, verifier.resumed
            )
        stock = self.around(partial(self._search, jobs, verifier))
        stock.compute_confidence = self._word_confidence
        results = stock.rnnt_decoder_predictions_tensor(
            encoder_output, encoded_lengths, return_hypotheses, verifier.resumed
        )
        return self.finish(results, jobs)

    def _search(self, jobs: list[Job], verifier: TransducerVerifier, **arguments: Any) -> list[Any]:
        biasers = [job.biaser for job in jobs]
        steers = _steers(self.cfg.strategy == "malsd_batch", biasers)
        (results,) = (fusion.steer_transducer(self.decoding, biasers) if steers else self.decoding)(**arguments)
        if (
            self.preserve_frame_confidence
            and isinstance(results[0], Hypothesis)
            and self.cfg.strategy.startswith("greedy")
        ):
            tokens_only = self.around(list)  # while the frames still belong to the tokens
            tokens_only.preserve_word_confidence = False
            tokens_only.compute_confidence(results)
        return self.revise(results, jobs, lambda row, hypothesis: verifier.verify(row, hypothesis, biasers[row]))

    def _word_confidence(self, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        for hypothesis in hypotheses:
            if self.preserve_word_confidence:
                hypothesis.word_confidence = self._aggregate_token_confidence(hypothesis)
        return hypotheses


class BiasedAttention(BiasedDecoding):
    """Canary's decoder. It cannot tell speech from silence, where rewards would add words, so it is only verified."""

    strategies = ("beam", "greedy", "greedy_batch")

    def decode_predictions_tensor(self, encoder_hidden_states: torch.Tensor, *args: Any, **kwargs: Any) -> list[Any]:
        jobs = self.take_jobs(len(encoder_hidden_states))
        stock = self.around(partial(self._search, jobs)) if jobs else self.stock
        results = stock.decode_predictions_tensor(encoder_hidden_states, *args, **kwargs)
        return self.finish(results, jobs) if jobs else results

    def _search(self, jobs: list[Job], **arguments: Any) -> list[Any]:
        biasers = [job.biaser for job in jobs]
        steers = _steers(self.cfg.strategy == "beam", biasers)
        (results,) = (fusion.steer_attention(self.decoding, biasers) if steers else self.decoding)(**arguments)
        encoded, mask, prompts = (
            arguments[key] for key in ("encoder_hidden_states", "encoder_input_mask", "decoder_input_ids")
        )

        def verify(row: int, hypothesis: Hypothesis) -> Any:
            tokens, prompt = (
                as_list(hypothesis.y_sequence),
                [self.tokenizer.bos] if prompts is None else prompts[row].tolist(),
            )
            score = in_one_batch(partial(self._teacher_force, encoded[row], mask[row]), encoded.device)
            losses = partial(attention_losses, score, prompt, tokens, self.tokenizer.eos)
            return biasers[row].verify(tokens, tokenizer_of(self, biasers[row].vocabulary, tokens), losses)

        with evaluating(self.transformer_decoder, self.log_softmax_module):  # NeMo's search leaves them training
            return self.revise(results, jobs, verify)

    def _teacher_force(
        self, encoded: torch.Tensor, mask: torch.Tensor, tokens: torch.Tensor, _: torch.Tensor
    ) -> torch.Tensor:
        audio = {
            "encoder_embeddings": encoded.expand(len(tokens), -1, -1),
            "encoder_mask": mask.expand(len(tokens), -1),
        }
        hidden = self.transformer_decoder(input_ids=tokens, decoder_mask=torch.ones_like(tokens).to(mask), **audio)
        return self.log_softmax_module(hidden_states=hidden[0] if isinstance(hidden, tuple) else hidden)


MIXINS: dict[type, type[BiasedDecoding]] = {
    AbstractCTCDecoding: BiasedCTC,
    AbstractRNNTDecoding: BiasedTransducer,
    AbstractMultiTaskDecoding: BiasedAttention,
}


def decodings_of(model: Any) -> list[Any]:
    found = (getattr(model, name, None) for name in ("decoding", "ctc_decoding"))
    return [decoding for decoding in found if isinstance(decoding, tuple(MIXINS))]


def current_decoding(model: Any) -> Any:
    return model.ctc_decoding if getattr(model, "cur_decoder", None) == "ctc" else model.decoding


def bias_decodings(model: Any, attachment: Attachment) -> None:
    for decoding in decodings_of(model):
        mix(decoding, _mixin_for(decoding))
        decoding.attachment, decoding.ctc_head = attachment, getattr(model, "ctc_decoder", None)


def check_strategy(decoding: Any) -> None:
    able, strategy = _mixin_for(decoding).strategies, decoding.cfg.strategy
    if getattr(decoding, "big_blank_durations", None):
        raise EarmarkError("cannot bias a multi-blank transducer: use an RNN-T, TDT or CTC model")
    if strategy not in able:
        raise EarmarkError(f'cannot bias the decoding strategy "{strategy}": use {" or ".join(able)}')


def _steers(able: bool, biasers: list[Biaser]) -> bool:
    """NeMo's searches get rewards only in the verifier's place."""
    for biaser in () if able else biasers:
        biaser.require_verifier()
    return able and biasers[0].steers(beam=1)


def _mixin_for(decoding: Any) -> type[BiasedDecoding]:
    return next(mixin for kind, mixin in MIXINS.items() if isinstance(decoding, kind))
