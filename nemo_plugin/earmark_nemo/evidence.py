"""A NeMo model's heads and decoders as the core's evidence."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from earmark.search.evidence.attention import AttentionEvidence, in_padded_batches
from earmark.search.evidence.ctc import CtcEvidence
from earmark.search.evidence.frames import HostFrames
from earmark.search.evidence.transducer import Transducer, TransducerEvidence
from earmark_nemo.tokens import tokenizer_of


def ctc_evidence(log_probs: Callable[[], torch.Tensor], lengths: torch.Tensor | None, blank: int) -> CtcEvidence:
    """`log_probs` gives (batch, frames, vocab)."""
    return CtcEvidence(torch.no_grad()(lambda: HostFrames.of_padded(log_probs(), lengths)), blank)


def project_frames(decoding: Any, encoded: torch.Tensor, lengths: torch.Tensor) -> list[torch.Tensor]:
    """From the encoder's (batch, size, frames) to each utterance's (frames, hidden), ready for the joint."""
    joint = decoding.decoding.joint
    projected = joint.project_encoder(encoded.transpose(1, 2).to(next(joint.parameters()).dtype))
    return [row[:length] for row, length in zip(projected, lengths.tolist(), strict=True)]


def transducer_evidence(
    decoding: Any, projected: Sequence[torch.Tensor], frames: Mapping[tuple[int, ...], Sequence[int]]
) -> TransducerEvidence:
    """`frames` has the frame of each token of each draft, under the draft's (row, *tokens)."""
    decoder, joint = decoding.decoding.decoder, decoding.decoding.joint

    def predict(tokens: torch.Tensor) -> torch.Tensor:
        with evaluating(decoder):
            return joint.project_prednet(decoder.predict(tokens, add_sos=True)[0])

    def join(audio: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        with evaluating(joint):
            return joint.joint_after_projection(audio[:, None], states[:, None])[:, 0, 0]

    model = Transducer(predict, join, decoding.blank_id, decoding.durations or ())
    return TransducerEvidence(
        model, projected, lambda draft: frames[(draft.row, *draft.tokens)], tokenizer_of(decoding)
    )


def attention_evidence(decoding: Any, encoded: torch.Tensor, mask: torch.Tensor) -> AttentionEvidence:
    """Of Canary's decoder, from (batch, frames, size) and its (batch, frames) mask."""
    decoder, output_layer = decoding.transformer_decoder, decoding.log_softmax_module

    def forward(rows: torch.Tensor, tokens: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
        audio = {"encoder_embeddings": encoded[rows], "encoder_mask": mask[rows]}
        with evaluating(decoder, output_layer):
            hidden = decoder(input_ids=tokens, decoder_mask=torch.ones_like(tokens).to(mask), **audio)
            return output_layer(hidden_states=hidden[0] if isinstance(hidden, tuple) else hidden)

    return AttentionEvidence(in_padded_batches(forward, encoded.device), decoding.tokenizer.eos, tokenizer_of(decoding))


@contextmanager
def evaluating(*modules: torch.nn.Module) -> Iterator[None]:
    """NeMo's searches leave their modules training."""
    modes = [module.training for module in modules]
    try:
        for module in modules:
            module.eval()
        yield
    finally:
        for module, training in zip(modules, modes, strict=True):
            module.train(training)
