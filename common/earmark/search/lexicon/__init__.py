"""What is compiled once: the index of a list, its trie, and the vocabulary of a model."""
