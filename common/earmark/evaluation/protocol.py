"""Gives any manifest keywords and lists, as "How to Recognize New Words" (arXiv 2608.05759) does in section IV."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from earmark.evaluation.distractors import ListBuilder
from earmark.evaluation.metrics import PhraseSet
from earmark.evaluation.words import split_words
from earmark.io.manifest import Row
from earmark.phrases import PhraseList
from earmark.phrases.folding import POSSESSIVE, fold_all
from earmark.phrases.rarity import frequencies, surprisal

RARE = 12.5  # nats: outside about the 13,000 commonest words of English


def with_keywords(rows: Sequence[Row], language: str = "en") -> list[Row]:
    """A row without `keywords` gets the words of its text that are rare in the language."""
    table = frequencies(language)

    def rare_words(row: Row) -> list[str]:
        words = sorted(set(split_words(row.string("text"))))
        keys = (key.removesuffix(POSSESSIVE) for key in fold_all(words))
        return [
            word for word, key in zip(words, keys, strict=True) if not word.isdigit() and surprisal(key, table) > RARE
        ]

    return [row if "keywords" in row.fields else _with(row, keywords=rare_words(row)) for row in rows]


def with_listed_keywords(rows: Sequence[Row], phrases: PhraseList) -> list[Row]:
    """A row without `keywords` gets the listed phrases that its text holds."""
    shared = PhraseSet(phrases.texts)

    def spoken(row: Row) -> list[str]:
        words = tuple(split_words(row.string("text")))
        spans = (span for listed in (shared, PhraseSet(row.phrases().texts)) for span in listed.spans(words))
        return [" ".join(words[span.start : span.stop]) for span in spans]

    return [row if "keywords" in row.fields else _with(row, keywords=spoken(row)) for row in rows]


def with_lists(
    rows: Sequence[Row],
    distractors: int,
    right_words: bool = True,
    seed: int = 0,
    pool: Iterable[str] = (),
    at_most: bool = False,
) -> list[Row]:
    """Distractors come from the `pool`, or else from the other rows' keywords. With `at_most`, fewer will do."""
    builder = ListBuilder([*pool] or [keyword for row in rows for keyword in row.strings("keywords")], seed)
    lists = (
        builder.build(row.string("text"), row.strings("keywords") * right_words, distractors, at_most) for row in rows
    )
    return [_with(row, phrases=phrases) for row, phrases in zip(rows, lists, strict=True)]


def _with(row: Row, **fields: list[str]) -> Row:
    return replace(row, fields={**row.fields, **fields})
