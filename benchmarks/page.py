"""The tables of docs/benchmarks.md. Each lies between a comment with its name and one that ends it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from earmark.evaluation.metrics import Tally, fixed_and_broken
from earmark.io.storage import write_whole

PAGE = Path("docs/benchmarks.md")
MEASURED = ["What", "Measured"]  # the header of a table of single figures


def markdown(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def rates(figures: Mapping[str, Any]) -> str:
    return "{wer:.2f} / {uwer:.2f} / {bwer:.2f}".format(**figures)


def rates_of(counts: Sequence[Tally]) -> str:
    return rates(Tally.sum(counts).figures())


def changes(counts: Sequence[Tally], plain: Sequence[Tally], rate: str | None = "bwer") -> str:
    """A rate, the words fixed, and in bold the words broken."""
    words = "{fixed:,}, **{broken:,}**".format(**fixed_and_broken(counts, plain))
    return f"{Tally.sum(counts).figures()[rate]:.1f}, {words}" if rate else words


def publish(name: str, table: str, page: Path = PAGE) -> None:
    place = re.compile(rf"^<!-- {re.escape(name)} -->\n.*?^<!-- end -->$", re.DOTALL | re.MULTILINE)
    text, count = place.subn(lambda _: f"<!-- {name} -->\n{table}\n<!-- end -->", page.read_text("utf-8"))
    if count != 1:
        raise LookupError(f'{page} has {count} places for the table "{name}"')
    write_whole(page, text)
