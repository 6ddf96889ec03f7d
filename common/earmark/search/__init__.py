"""Training-free biasing: the trie, rewards for beam search, the CTC spotter and the verifier."""
