"""An ESPnet model's heads and decoders as the core's evidence."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from earmark.search.correction.draft import Draft
from earmark.search.evidence import Evidence
from earmark.search.evidence.attention import AttentionEvidence, Continuation, in_padded_batches
from earmark.search.evidence.ctc import CtcEvidence
from earmark.search.evidence.decoder import Tokenize
from earmark.search.evidence.frames import HostFrames
from earmark.search.evidence.transducer import Transducer, TransducerEvidence, emission_frames


def model_of(speech2text: Any) -> Any:
    return getattr(speech2text, "asr_model", None) or speech2text.s2t_model


def ctc_evidence(model: Any, encoded: Sequence[torch.Tensor], may_translate: bool = False) -> CtcEvidence:
    """`encoded` has each utterance's (frames, size)."""

    @torch.no_grad()
    def log_probs() -> HostFrames:
        return HostFrames(model.ctc.log_softmax(torch.cat(list(encoded))[None])[0], [*map(len, encoded)])

    return CtcEvidence(log_probs, model.blank_id, may_translate)


def search_evidence(speech2text: Any, encoded: Sequence[torch.Tensor], has_ctc: bool = True) -> list[Evidence]:
    """Of the CTC head and the attention decoder, where the model has them."""
    model, evidence = model_of(speech2text), list[Evidence]()
    if has_ctc and model.ctc is not None:
        # OWSM's CTC head writes what was said even when its decoder translates, unless the search consults it.
        may_translate = hasattr(speech2text, "s2t_model") and "ctc" not in speech2text.beam_search.scorers
        evidence.append(ctc_evidence(model, encoded, may_translate))
    if getattr(model, "decoder", None) is not None:

        def forward(rows: torch.Tensor, tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
            own = [encoded[row] for row in rows.tolist()]
            frames = lengths.new_tensor([len(each) for each in own])
            return model.decoder(pad_sequence(own, batch_first=True), frames, tokens, lengths)[0]

        teacher_force = in_padded_batches(forward, encoded[0].device)
        evidence.append(AttentionEvidence(teacher_force, model.eos, tokenizer_of(speech2text)))
    return evidence


def whisper_evidence(speech2text: Any, decoder: Any, encoded: torch.Tensor) -> list[Evidence]:
    """For earmark's Whisper decoder. It keeps the latest audio's keys and values, which are too large to keep here."""
    from earmark_espnet.whisper import forcing

    def teacher_force(continuations: Sequence[Continuation]) -> Sequence[torch.Tensor]:
        return forcing.teacher_force(decoder, decoder.project_once(encoded), continuations)

    is_silent = cache(lambda row: decoder.is_silent(decoder.project_once(encoded), row))
    return [AttentionEvidence(teacher_force, decoder.eos, tokenizer_of(speech2text), is_silent)]


def transducer_evidence(speech2text: Any, encoded: torch.Tensor) -> TransducerEvidence:
    """For one utterance. ESPnet's searches keep no times, so the tokens are aligned again."""
    model = speech2text.asr_model
    joint, projected = model.joint_network, model.joint_network.lin_enc(encoded)

    def predict(tokens: torch.Tensor) -> torch.Tensor:
        return joint.lin_dec(model.decoder(functional.pad(tokens, (1, 0), value=model.blank_id)))

    @torch.no_grad()
    def frames_of(draft: Draft) -> list[int]:
        labels = torch.tensor(draft.tokens, dtype=torch.long, device=encoded.device)
        weight = joint.lin_out.weight[labels] - joint.lin_out.weight[model.blank_id]
        bias = joint.lin_out.bias[labels] - joint.lin_out.bias[model.blank_id]
        hidden = joint.joint_activation(projected[:, None] + predict(labels[None])[:, :-1])  # (frames, tokens, size)
        return emission_frames(((hidden * weight).sum(-1) + bias).float().cpu().numpy()).tolist()

    network = Transducer(predict, partial(joint, no_projection=True), model.blank_id)
    return TransducerEvidence(network, [projected], frames_of, tokenizer_of(speech2text))


def tokenizer_of(speech2text: Any) -> Tokenize | None:
    tokenizer, converter = speech2text.tokenizer, speech2text.converter
    return None if tokenizer is None else lambda _, text: converter.tokens2ids(tokenizer.text2tokens(text))
