"""Builds a corpus of synthetic speech: articles, sentences, entities, speech."""
