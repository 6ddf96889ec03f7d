"""Scores a file of transcripts against a manifest."""

from collections.abc import Sequence
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.evaluation.metrics import PhraseSet, Tally, tally
from earmark.io.manifest import Row, read_manifest
from earmark.phrases import PhraseList


def score_file(references: Sequence[Row], output: Path, phrases: PhraseList) -> list[Tally]:
    """One tally for each reference. Rows are paired by `id`, or without ids by their audio."""
    outputs = read_manifest(output)
    by_id = all("id" in row.fields for row in (*references, *outputs))
    predicted = _by_name(outputs, by_id)
    missing = [row for name, row in _by_name(references, by_id).items() if name not in predicted]
    if missing:
        raise missing[0].error(f"{output} has no transcript for this row, or for {len(missing) - 1} others")
    paired = [predicted[_name(row, by_id)] for row in references]
    reported = [
        [match["phrase"] for match in row.fields.get("matches") or () if isinstance(match, dict) and "phrase" in match]
        for row in paired
    ]
    return score_texts(references, [row.string("pred_text") for row in paired], phrases, reported)


def score_texts(
    references: Sequence[Row], texts: Sequence[str], phrases: PhraseList, reported: Sequence[Sequence[str]] = ()
) -> list[Tally]:
    """A phrase counts as listed if `phrases` or its row has it, or if the recognizer `reported` it as a match."""
    shared = PhraseSet(phrases.texts)
    return [
        tally(row.string("text"), text, row.strings("keywords"), [shared, PhraseSet([*row.phrases().texts, *matched])])
        for row, text, matched in zip(references, texts, reported or [()] * len(texts), strict=True)
    ]


def _by_name(rows: Sequence[Row], by_id: bool) -> dict[str, Row]:
    if not rows:
        raise EarmarkError("there is nothing to score: a file has no rows")
    named: dict[str, Row] = {}
    for row in rows:
        if named.setdefault(_name(row, by_id), row) is not row:
            raise row.error(f"line {named[_name(row, by_id)].line} has the same {'id' if by_id else 'audio'}")
    return named


def _name(row: Row, by_id: bool) -> str:
    return str(row.fields["id"]) if by_id else f"{row.string('audio_filepath')} {row.fields.get('offset') or 0:}"
