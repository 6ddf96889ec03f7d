"""Mixins for NeMo's three kinds of decoding. Each hands the hypotheses of NeMo's own search to the core as drafts."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from nemo.collections.asr.parts.submodules.ctc_decoding import AbstractCTCDecoding
from nemo.collections.asr.parts.submodules.multitask_decoding import AbstractMultiTaskDecoding
from nemo.collections.asr.parts.submodules.rnnt_decoding import AbstractRNNTDecoding
from nemo.collections.asr.parts.utils.rnnt_utils import Hypothesis

from earmark.errors import EarmarkError
from earmark.integration.attachment import Attachment, Call
from earmark.integration.hooks import require_hooks
from earmark.integration.mixins import Mixin, mix, unmix
from earmark.search.biaser import Biaser
from earmark.search.correction.draft import Draft
from earmark.search.correction.result import Correction
from earmark.search.evidence import Evidence
from earmark.search.evidence.alignment import path_tokens
from earmark.search.first_pass import steers
from earmark_nemo import fusion, hypotheses, streaming
from earmark_nemo.computer import BiasedComputer, computer_of
from earmark_nemo.evidence import attention_evidence, ctc_evidence, project_frames, transducer_evidence
from earmark_nemo.hypotheses import as_list, nbest_of
from earmark_nemo.tokens import tokens_of

Corrections = list[dict[int, Correction]] | None  # for each utterance, by rank; None if they are deferred
NEMO = "nemo_toolkit"
TIMES_ON, TIMES_OFF = "<|timestamp|>", "<|notimestamp|>"  # in Canary's prompt


class BiasedDecoding(Mixin):
    attachment: Attachment
    strategies: tuple[str, ...]
    hooks: tuple[str, ...]  # the parts of the stock decoding that the mixin relies on
    fusion_hooks: tuple[str, ...] = ()  # and that `verify=false` does, in the one strategy that takes rewards
    fusion_strategy: str | None = None

    def search(self, call: Call, **arguments: Any) -> tuple[list[Any], Corrections]:
        """The raw results of NeMo's search, and the corrections of their hypotheses."""
        raise NotImplementedError

    def edit(self, hypothesis: Hypothesis, correction: Correction) -> None:
        hypotheses.edit_tokens(hypothesis, correction)

    def text_of(self, tokens: list[int]) -> str:
        return self.decode_tokens_to_str_with_strip_punctuation(tokens)

    def decode(self, rows: int, stock_decode: Callable[[Any], list[Any]]) -> list[Any]:
        """Tokens are edited before NeMo derives times and confidence from them, and the text is written afterward."""
        with self.attachment.call() as call:
            if not any(biaser.phrases for biaser in call.biasers(rows)) and call.deferred is None:
                return [hypotheses.unedited(result) for result in stock_decode(self.stock)]
            check_strategy(self)
            made: list[dict[int, Correction]] = []

            def edited_search(**arguments: Any) -> list[Any]:
                results, corrections = self.search(call, **arguments)
                made.extend(corrections or ())
                for result, own in zip(results, made, strict=False):
                    nbest = nbest_of(result)
                    nbest[:] = [nbest[rank] for rank in own]
                    for hypothesis, correction in zip(nbest, own.values(), strict=True):
                        self.edit(hypothesis, correction)
                return results

            results = stock_decode(self.around(edited_search))
        for result, own in zip(results, made, strict=False):
            for hypothesis, correction in zip(nbest_of(result), own.values(), strict=True):
                hypotheses.write(hypothesis, correction.transcript())
        return results

    def around(self, search: Callable[..., list[Any]]) -> Any:
        """A stock copy of this decoding that gets its raw hypotheses from `search`, and does the rest as ever."""
        stock: Any = copy.copy(self)
        unmix(stock)
        stock.decoding = lambda **arguments: (search(**arguments),)
        return stock

    def draft(self, tokens: list[int], evidence: Sequence[Evidence] = (), row: int = 0, **fields: Any) -> Draft:
        return Draft(self.text_of(tokens), tokens, self.attachment.vocabulary, evidence, row, **fields)

    def steers(self, biasers: Sequence[Biaser]) -> bool:
        steered = steers(biasers, takes_rewards=self.cfg.strategy == self.fusion_strategy)
        require_hooks(NEMO, self, *(self.fusion_hooks if steered else ()))
        return steered


class BiasedCTC(BiasedDecoding):
    """A greedy hypothesis is a label for every frame, and a beam's is its tokens alone."""

    strategies = ("greedy_batch", "greedy", "beam_batch")
    hooks = ("ctc_decoder_predictions_tensor", "decode_tokens_to_str_with_strip_punctuation", "decoding")

    def ctc_decoder_predictions_tensor(self, decoder_outputs: torch.Tensor, *args: Any, **kwargs: Any) -> list[Any]:
        rows = decoder_outputs.shape[self.batch_dim_index]
        return self.decode(rows, lambda stock: stock.ctc_decoder_predictions_tensor(decoder_outputs, *args, **kwargs))

    def search(self, call: Call, **arguments: Any) -> tuple[list[Any], Corrections]:
        log_probs, lengths = arguments["decoder_output"], arguments["decoder_lengths"]
        if log_probs.dim() != 3:
            raise EarmarkError("a list cannot correct bare labels: give the decoding the model's log-probabilities")
        (results,), evidence = self.decoding(**arguments), [ctc_evidence(lambda: log_probs, lengths, self.blank_id)]
        nbests = [
            [self.draft(self._tokens(hypothesis), evidence, row) for hypothesis in nbest_of(result)]
            for row, result in enumerate(results)
        ]
        return results, call.correct(nbests)

    def edit(self, hypothesis: Hypothesis, correction: Correction) -> None:
        if self._gives_paths:
            hypotheses.edit_frames(hypothesis, correction, self.blank_id)
        else:
            hypotheses.edit_tokens(hypothesis, correction)

    def around(self, search: Callable[..., list[Any]]) -> Any:
        stock = super().around(search)
        stock.decoding.override_fold_consecutive_value = None if self._gives_paths else False
        return stock

    @property
    def _gives_paths(self) -> bool:
        return getattr(self.decoding, "override_fold_consecutive_value", None) is not False

    def _tokens(self, hypothesis: Hypothesis) -> list[int]:
        labels = as_list(hypothesis.y_sequence)
        return path_tokens(np.array(labels, np.int64), self.blank_id) if self._gives_paths else labels


class BiasedTransducer(BiasedDecoding):
    strategies = ("greedy_batch", "greedy", "malsd_batch", "maes_batch")
    hooks = (
        "rnnt_decoder_predictions_tensor",
        "decode_tokens_to_str_with_strip_punctuation",
        "_aggregate_token_confidence",
        "decoding.decoder.predict",
        "decoding.joint.joint_after_projection",
    )
    fusion_strategy, fusion_hooks = "malsd_batch", ("decoding.decoding_computer.fusion_models",)
    overheard: Any = None  # while a caller makes the edits itself, this gathers each row's frames for it

    def rnnt_decoder_predictions_tensor(
        self,
        encoder_output: torch.Tensor,
        encoded_lengths: torch.Tensor,
        return_hypotheses: bool = False,
        partial_hypotheses: list[Hypothesis] | None = None,
    ) -> list[Any]:
        arguments = (encoder_output, encoded_lengths, return_hypotheses, streaming.as_drafted(partial_hypotheses))
        with self.attachment.turn:
            if self.overheard is None:
                return self.decode(len(encoder_output), lambda stock: stock.rnnt_decoder_predictions_tensor(*arguments))
            with torch.no_grad():
                self.overheard += project_frames(self, encoder_output, encoded_lengths)
            return self.stock.rnnt_decoder_predictions_tensor(*arguments)

    def compute_rnnt_timestamps(self, hypothesis: Hypothesis, *args: Any, **kwargs: Any) -> Hypothesis:
        timed = self.stock.compute_rnnt_timestamps(hypothesis, *args, **kwargs)
        if getattr(timed, "matches", None):  # a script has had it corrected before it asked for the times
            hypotheses.align_stamps(timed)
        return timed

    def search(self, call: Call, **arguments: Any) -> tuple[list[Any], Corrections]:
        encoded, lengths = arguments["encoder_output"], arguments["encoded_lengths"]
        biasers, projected = call.biasers(len(encoded)), project_frames(self, encoded, lengths)
        steered, partial_hypotheses = self.steers(biasers), arguments["partial_hypotheses"]
        streams = streaming.resume(partial_hypotheses, projected) if partial_hypotheses else None
        (results,) = (fusion.steer_transducer(self.decoding, biasers) if steered else self.decoding)(**arguments)
        self._add_token_confidence(results)
        if streams:
            return results, streaming.correct_transducer(self, streams, results, biasers)

        frames: dict[tuple[int, ...], list[int]] = {}
        evidence: list[Evidence] = [transducer_evidence(self, projected, frames)]
        if self.ctc_head is not None:
            evidence.append(ctc_evidence(partial(self.ctc_head, encoder_output=encoded), lengths, self.blank_id))
        nbests: list[list[Draft]] = [[] for _ in results]
        for row, result in enumerate(results):
            for hypothesis in nbest_of(result):
                tokens = as_list(hypothesis.y_sequence)
                frames[(row, *tokens)] = as_list(hypothesis.timestamp)
                nbests[row].append(self.draft(tokens, evidence, row, steered=steered))
        return results, call.correct(nbests)

    def around(self, search: Callable[..., list[Any]]) -> Any:
        stock = super().around(search)
        stock.compute_confidence = self._add_word_confidence
        return stock

    def _add_token_confidence(self, results: list[Any]) -> None:
        """Now, while the frames' confidence still belongs to the tokens."""
        if self.preserve_frame_confidence and self.cfg.strategy.startswith("greedy"):
            tokens_only = super().around(list)
            tokens_only.preserve_word_confidence = False
            tokens_only.compute_confidence(results)

    def _add_word_confidence(self, results: list[Hypothesis]) -> list[Hypothesis]:
        for hypothesis in results if self.preserve_word_confidence else ():
            hypothesis.word_confidence = self._aggregate_token_confidence(hypothesis)
        return results


class BiasedAttention(BiasedDecoding):
    """Canary's decoder."""

    strategies = ("beam", "greedy", "greedy_batch")
    hooks = ("decode_predictions_tensor", "transformer_decoder", "log_softmax_module", "decoding")
    fusion_strategy, fusion_hooks = "beam", ("decoding.beam_search",)

    def decode_predictions_tensor(self, encoder_hidden_states: torch.Tensor, *args: Any, **kwargs: Any) -> list[Any]:
        rows = len(encoder_hidden_states)
        return self.decode(rows, lambda stock: stock.decode_predictions_tensor(encoder_hidden_states, *args, **kwargs))

    def search(self, call: Call, **arguments: Any) -> tuple[list[Any], Corrections]:
        encoded, given = arguments["encoder_hidden_states"], arguments["decoder_input_ids"]
        biasers = call.biasers(len(encoded))
        steered = self.steers(biasers)
        (results,) = (fusion.steer_attention(self.decoding, biasers) if steered else self.decoding)(**arguments)
        evidence = [attention_evidence(self, encoded, arguments["encoder_input_mask"])]
        prompts = [[self.tokenizer.bos]] * len(encoded) if given is None else given.tolist()
        nbests = [
            [self.draft(as_list(each.y_sequence), evidence, row, prompt=prompt, steered=steered) for each in nbest]
            for row, (nbest, prompt) in enumerate(zip(map(nbest_of, results), prompts, strict=True))
        ]
        if call.deferred is not None:  # its caller writes the edits into a text without times
            nbests = [[self._untimed(draft) for draft in nbest] for nbest in nbests]
        return results, call.correct(nbests)

    def _untimed(self, draft: Draft) -> Draft:
        """As if no times had been asked for. They stand between any two words, and a phrase may have several."""
        names = self.tokenizer.ids_to_tokens(list(draft.prompt))
        if TIMES_ON not in names:
            return draft
        prompt, tokens = list(draft.prompt), draft.ordinary_tokens
        prompt[names.index(TIMES_ON)] = tokens_of(self).index(TIMES_OFF)
        return replace(draft, text=self.text_of(tokens), tokens=tokens, prompt=prompt)

    def text_of(self, tokens: list[int]) -> str:
        return self.decode_ids_to_str(tokens)


MIXINS: dict[type, type[BiasedDecoding]] = {
    AbstractCTCDecoding: BiasedCTC,
    AbstractRNNTDecoding: BiasedTransducer,
    AbstractMultiTaskDecoding: BiasedAttention,
}


def decodings_of(model: Any) -> list[Any]:
    found = (getattr(model, name, None) for name in ("decoding", "ctc_decoding"))
    return [decoding for decoding in found if isinstance(decoding, tuple(MIXINS))]


def require_decodings(model: Any) -> list[Any]:
    if not (decodings := decodings_of(model)):
        way_out = ": use earmark.load" if hasattr(model, "perception") else ""  # a speech LLM, such as canary-qwen
        raise EarmarkError(f"cannot attach to {type(model).__name__}, no CTC, transducer or Canary model{way_out}")
    return decodings


def current_decoding(model: Any) -> Any:
    return model.ctc_decoding if getattr(model, "cur_decoder", None) == "ctc" else model.decoding


def bias_decodings(model: Any, attachment: Attachment) -> None:
    for decoding in decodings_of(model):
        mix(decoding, _mixin_for(decoding))
        decoding.attachment, decoding.ctc_head = attachment, getattr(model, "ctc_decoder", None)
        if computer := computer_of(decoding):
            mix(computer, BiasedComputer)
            computer.biased_decoding = decoding


def check_hooks(decoding: Any) -> None:
    require_hooks(NEMO, decoding, *_mixin_for(decoding).hooks)


def check_strategy(decoding: Any) -> None:
    able, strategy = _mixin_for(decoding).strategies, decoding.cfg.strategy
    if getattr(decoding, "big_blank_durations", None):
        raise EarmarkError("cannot bias a multi-blank transducer: use an RNN-T, TDT or CTC model")
    if strategy not in able:
        raise EarmarkError(f'cannot bias the decoding strategy "{strategy}": use {" or ".join(able)}')


def _mixin_for(decoding: Any) -> type[BiasedDecoding]:
    return next(mixin for kind, mixin in MIXINS.items() if isinstance(decoding, kind))
