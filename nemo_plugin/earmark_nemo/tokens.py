"""A NeMo decoding's tokens."""

from typing import Any

from earmark.search.correction.draft import Draft
from earmark.search.evidence.decoder import Tokenize
from earmark.search.lexicon.vocabulary import Vocabulary

BLANK = "<blank>"


def tokens_of(decoding: Any) -> list[str]:
    """With the blank after the last token. Canary has none, and pads its output layer instead."""
    if not hasattr(decoding, "tokenizer"):
        return [*decoding.labels_map.values(), BLANK]
    tokens = decoding.tokenizer.ids_to_tokens(list(range(decoding.tokenizer.vocab_size)))
    size = decoding.log_softmax_module.mlp.last_linear_layer.out_features if is_attention(decoding) else len(tokens) + 1
    return tokens + [BLANK] * (size - len(tokens))


def vocabulary_of(decoding: Any) -> Vocabulary:
    return Vocabulary.of(tokens_of(decoding))


def is_attention(decoding: Any) -> bool:
    return hasattr(decoding, "transformer_decoder")


def tokenizer_of(decoding: Any) -> Tokenize | None:
    """None for a model of characters. Of several languages' tokenizers, it uses that of a draft's own tokens."""
    tokenizer = getattr(decoding, "tokenizer", None)

    def tokenize(draft: Draft, text: str) -> list[int]:
        is_aggregate = hasattr(tokenizer, "ids_to_lang") and draft.ordinary_tokens
        language = [decoding.tokenizer.ids_to_lang(draft.ordinary_tokens)] if is_aggregate else []
        return decoding.tokenizer.text_to_ids(text, *language)

    return None if tokenizer is None else tokenize
