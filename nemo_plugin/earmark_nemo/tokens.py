"""A NeMo decoding's tokens."""

from typing import Any

from earmark.search.verifier import Tokenize
from earmark.search.vocabulary import Vocabulary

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


def tokenizer_of(decoding: Any, vocabulary: Vocabulary, written: list[int]) -> Tokenize:
    """Tokenizes as the model was trained to. Of several languages' tokenizers, it uses that of the `written` tokens."""
    tokenizer = getattr(decoding, "tokenizer", None)
    if tokenizer is None:
        return vocabulary.spell
    ordinary = [token for token in written if not vocabulary.special[token]]
    language = [tokenizer.ids_to_lang(ordinary)] if hasattr(tokenizer, "ids_to_lang") and ordinary else []
    return vocabulary.checked(lambda text: tokenizer.text_to_ids(text, *language))
