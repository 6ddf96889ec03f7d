"""What the user lists, and what can be known of it without a model."""

from earmark.phrases.phrase import Phrase
from earmark.phrases.phrase_list import PhraseList, Phrases

__all__ = ["Phrase", "PhraseList", "Phrases"]
