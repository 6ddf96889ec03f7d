"""Where a corpus's text comes from."""

import random
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from earmark.errors import EarmarkError
from earmark.io.storage import digest, write_whole
from earmark.io.textfile import read_text

MIN_CHARACTERS = 3000
# Vital articles are marked on their talk pages.
CATEGORIES = {"featured": "Featured articles", "good": "Good articles", "vital": "Wikipedia level-3 vital articles"}
_DISAMBIGUATION = re.compile(r"\(disambiguation\)|\A.{0,200}\bmay (also )?refer to\b", re.DOTALL)
_CONTACT = re.compile(
    r"(https?://|[\w.+-]+@)[!-'*-~]+", re.ASCII
)  # with nothing that would end a header or its comment
_WIKITEXT_SPACING = [
    (r" @(.)@ ", r"\1"),
    (r" ([,.;:?!%)\]]|'s\b|n't\b)", r"\1"),
    (r"([(\[$£]) ", r"\1"),
    (r'" (.*?) "', r'"\1"'),
]


class Article(NamedTuple):
    title: str
    text: str

    @property
    def is_usable(self) -> bool:
        return len(self.text) >= MIN_CHARACTERS and not any(map(_DISAMBIGUATION.search, self))


def from_wikitext(path: Path) -> Iterator[Article]:
    """WikiText's raw files, whose punctuation stands between spaces."""
    _, *parts = re.split(r"^ ?= ([^=\n].*?) = ?$", read_text(path), flags=re.MULTILINE)
    for title, text in zip(parts[::2], parts[1::2], strict=True):
        text = re.sub(r"^ ?= .* = ?$", "", text, flags=re.MULTILINE)
        for spaced, joined in _WIKITEXT_SPACING:
            text = re.sub(spaced, joined, text)
        yield Article(title, text.strip())


def from_documents(paths: Sequence[Path]) -> Iterator[Article]:
    """Text files, or folders of .txt and .md files."""
    for path in paths:
        for file in sorted(f for f in path.rglob("*") if f.suffix in (".txt", ".md")) if path.is_dir() else [path]:
            yield Article(str(file.relative_to(path) if path.is_dir() else file), read_text(file))


def from_wikipedia(collections: Sequence[str], count: int, seed: int, kept: Path, contact: str) -> Iterator[Article]:
    """That many usable articles, drawn by the seed. Those that were fetched before are read from the folder `kept`.

    Wikimedia's policy asks for the operator's `contact` in the user agent, and it blocks clients that have none.
    """
    import wikipediaapi

    if not _CONTACT.fullmatch(contact):
        raise EarmarkError("Wikipedia needs a way to reach you: give --contact an email address or a web page")
    wikipedia = wikipediaapi.Wikipedia(f"earmark/{version('earmark')} ({contact})", "en", max_retries=6)
    kept.mkdir(parents=True, exist_ok=True)
    try:
        members = [
            page
            for name in collections
            for page in wikipedia.page(f"Category:{CATEGORIES[name]}").categorymembers.values()
        ]
        titles = sorted({page.title.removeprefix("Talk:") for page in members if page.namespace in (0, 1)})
        for title in random.Random(seed).sample(titles, len(titles)):
            if not count:
                return
            file = kept / f"{digest(title)}.txt"
            if not file.exists():
                write_whole(file, wikipedia.page(title).text)
            article = Article(title, file.read_text("utf-8"))
            count -= article.is_usable
            yield article
    except wikipediaapi.WikipediaException as error:
        raise EarmarkError(f"Wikipedia: {error}: run the command again to go on") from error
