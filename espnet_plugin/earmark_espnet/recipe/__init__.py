"""The stages of `recipes/espnet`."""
