"""Keeps a command's output from replacing an input, audio, a model or a list."""

import codecs
import os
from collections.abc import Iterable
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.io.storage import MODEL_SUFFIXES
from earmark.phrases.files import SUFFIXES

HEAD = 2**20  # bytes that are read to tell what a file is
# Lists and models that are stored as text have these, and so do manifests.
DATA_SUFFIXES = (*SUFFIXES, *MODEL_SUFFIXES)
MAX_ENTRY_WORDS = 3  # in most lines of a list


def refuse_overwrite(output: Path | None, inputs: Iterable[Path]) -> None:
    """`inputs` may have a model's folder, whose files then count too."""
    if not output:
        return
    if output.is_dir():
        raise EarmarkError(f"{output} is a folder: give the name of a file to write")
    if not output.parent.is_dir():
        raise EarmarkError(f"{output.parent}: no such folder")
    if not output.is_file():
        return
    inputs = [*filter(os.path.exists, inputs)]
    if any(map(output.samefile, inputs)):
        raise EarmarkError(f"{output} is also an input: write to another file")
    with output.open("rb") as file:
        head = file.read(HEAD)
    if not head or _begins_with_row(head):
        return
    is_data = not _is_utf8(head) or output.suffix.lower() in DATA_SUFFIXES or _is_like_a_list(head)
    if is_data or any(map(output.parent.samefile, inputs)):
        raise EarmarkError(f"{output} may be audio, a model or a list: write to another file, or delete it first")


def _begins_with_row(head: bytes) -> bool:
    """One that `transcribe` or `shortlist` wrote. It may be longer than the head, so it is not parsed."""
    line = head.partition(b"\n")[0]
    return b'"audio_filepath": ' in line and (b'"pred_text": ' in line or b'"phrases": ' in line)


def _is_like_a_list(head: bytes) -> bool:
    """Whether most of several lines are a few words and no sentence. Subtitles and named transcripts are not."""
    text = head.decode(errors="replace")
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    entries = sum(
        len(line.split()) <= MAX_ENTRY_WORDS and line[-1] not in ".?!。" and "\t" not in line for line in lines
    )
    return len(lines) > 1 and 2 * entries > len(lines) and " --> " not in text


def _is_utf8(head: bytes) -> bool:
    try:
        return "\0" not in codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
