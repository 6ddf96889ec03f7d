"""Writes docs/api.md from the signatures, the docstrings and the comments on fields of the public names.

python scripts/api_reference.py
"""

import ast
import importlib
import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs/api.md"
# With no names, those of `__all__`.
PUBLIC = {
    "earmark": (),
    "earmark.audio": ("read_audio",),
    "earmark.llm": (),
    "earmark.search.fst": ("to_k2",),
    "earmark_nemo": (),
    "earmark_espnet": (),
    "earmark_espnet.whisper": ("WhisperSpeech2Text",),
    "earmark_espnet.adapters": ("load_adapter", "LookaheadScorer"),
}
# Methods that earmark's own modules share, and that may change.
INTERNAL = {"drafts", "examine", "write", "shown", "shortlisted", "within", "shifted", "join", "language_log_probs"}
OPENING = "# API reference\n\n`scripts/api_reference.py` makes this page from the docstrings."


def page() -> str:
    parts = [OPENING]
    for name, chosen in PUBLIC.items():
        module = importlib.import_module(name)
        parts += [f"## {name}", inspect.getdoc(module) or ""]
        for member in chosen or module.__all__:
            parts += [f"### {member}", *_described(getattr(module, member))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _described(member: Any) -> Iterator[str]:
    source = textwrap.dedent(inspect.getsource(member))
    node: Any = ast.parse(source).body[0]
    if isinstance(node, ast.FunctionDef):
        yield from _function(node, node.name)
        return
    yield ast.get_docstring(node) or ""
    lines = source.splitlines()
    fields = [lines[each.lineno - 1].strip() for each in node.body if isinstance(each, ast.AnnAssign)]
    if fields and (hasattr(member, "_fields") or hasattr(member, "__dataclass_fields__")):
        yield _code("\n".join(fields))
    for method in (each for each in node.body if isinstance(each, ast.FunctionDef)):
        if method.name == "__init__" and node.name != "Recognizer":
            yield from _function(method, node.name)
        elif method.name[0] != "_" and method.name not in INTERNAL and ast.get_docstring(method):
            yield from _function(method, f"{node.name}.{method.name}")


def _function(node: ast.FunctionDef, name: str) -> Iterator[str]:
    node.args.args = [each for each in node.args.args if each.arg not in ("self", "cls")]
    returns = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
    yield _code(textwrap.fill(f"{name}({ast.unparse(node.args)}){returns}", 110, subsequent_indent="    "))
    yield ast.get_docstring(node) or ""


def _code(text: str) -> str:
    return f"```text\n{text}\n```"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
