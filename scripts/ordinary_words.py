"""Writes the list of English words that are commonly in lower case, as "bill" is and "london" is not.

wordfreq has no case. The vocabulary of cased BERT (Devlin et al. 2019, Apache-2.0) has.
"""

from pathlib import Path

import wordfreq
from transformers import AutoTokenizer

import earmark.phrases

MIN_ZIPF = 3.3  # rarer tokens are mostly the starts of longer words

tokens = AutoTokenizer.from_pretrained("google-bert/bert-base-cased").get_vocab()
words = [token for token in tokens if token.isascii() and token.isalpha() and token.islower()]
kept = sorted(word for word in words if wordfreq.zipf_frequency(word, "en") >= MIN_ZIPF)
Path(earmark.phrases.__file__).with_name("ordinary_words.txt").write_text("\n".join([*kept, ""]))
