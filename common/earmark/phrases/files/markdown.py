"""Markdown: the text of its items and lines, and its tables. Headings and comments are no phrases."""

from collections.abc import Iterator
from typing import Any

from earmark.phrases.files.lines import checked
from earmark.phrases.files.records import Record
from earmark.phrases.files.tables import NO_HEADER, Cells, find_header, read_table


def read_markdown(text: str) -> Iterator[Record]:
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark", {"html": False}).enable("table").parse(text)
    lines, rows = list[Record](), list[Cells]()
    for before, token in zip([None, *tokens], tokens, strict=False):
        first = token.map[0] + 1 if token.map else 0
        if token.type == "tr_open":
            rows.append((first, []))
        elif token.type == "inline" and before and before.type in ("th_open", "td_open"):
            rows[-1][1].append(_text(token))
        elif token.type == "table_close":
            is_one_column = len(rows[0][1]) == 1 and find_header(rows[:1]) is NO_HEADER
            yield from read_table(rows[1:] if is_one_column else rows)
            rows = []
        elif token.type in ("inline", "code_block", "fence") and not (before and before.type == "heading_open"):
            own = _text(token).removeprefix("[ ] ").removeprefix("[x] ").split("\n")
            lines += [Record(f"line {first + i}", line.strip()) for i, line in enumerate(own) if line.strip()]
    yield from checked(lines)


def _text(token: Any) -> str:
    if not token.children:
        return token.content
    return "".join(
        "\n" if "break" in child.type else child.content for child in token.children if child.type != "image"
    )
