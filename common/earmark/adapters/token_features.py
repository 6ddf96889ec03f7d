"""What the frozen model thinks of each entry's next token, as inputs for the small networks of earmark's variants."""

import torch

MAX_LOSS = 30.0  # nats
SCALE = 5.0  # nats that make a feature of 1
OUTPUT_SCALE = 4.0  # nats for each unit of such a network's output


def loss_features(logits: torch.Tensor, tokens: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
    """From (..., vocab) logits: the loss of log-probability of (..., entries) tokens, and three features of it.

    The last is the loss of the best token, which tells how sure the model is.
    """
    total = logits.logsumexp(-1, keepdim=True)
    loss = (total - logits.gather(-1, tokens)).clamp(max=MAX_LOSS)
    least = (total - logits.amax(-1, keepdim=True)).expand_as(loss)
    return loss, [loss / SCALE, loss.sqrt(), least.sqrt()]
