"""Training-free biasing: the correction of a draft, and rewards for a beam search."""
