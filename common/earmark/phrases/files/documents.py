"""JSON and YAML: a list of strings or objects, alone or under a key, as Google and Speechmatics have theirs."""

import json
from collections.abc import Iterator
from typing import Any

from earmark.errors import EarmarkError, first_line
from earmark.io.textfile import numbered_lines
from earmark.phrases.files.records import Record, find_fields, from_mapping

MAX_NESTING = 20
LIST_KEYS = {"phrases", "additionalvocab", "customvocabulary", "vocabulary", "terms", "words", "keywords", "hotwords"}
WAY_OUT = 'give a list of strings, or of objects with a "phrase"'


def read_json(text: str) -> Iterator[Record]:
    return _records(_parse_json(text, 0))


def read_json_lines(text: str) -> Iterator[Record]:
    return (_record(f"line {number}", _parse_json(line, number - 1)) for number, line in numbered_lines(text))


def read_yaml(text: str) -> Iterator[Record]:
    """Every scalar stays text, so "No" is not false and "007" is not 7."""
    import yaml

    class Loader(yaml.CBaseLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            return _without_repeats([tuple(self.construct_object(part, deep) for part in pair) for pair in node.value])

    try:
        depth = 0
        for event in yaml.parse(text, Loader):  # before the loader recurses, or multiplies an alias
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING or isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
                cause = (
                    f"nested more than {MAX_NESTING} deep"
                    if depth > MAX_NESTING
                    else 'quote what starts with "*" or "!"'
                )
                raise EarmarkError(f"line {getattr(event.start_mark, 'line', 0) + 1}: {cause}")
        documents = [document for document in yaml.load_all(text, Loader) if document]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}: " if mark else ""
        raise EarmarkError(f"{place}not YAML ({getattr(error, 'problem', None) or first_line(error)})") from error
    return (record for document in documents for record in _records(document))


def _parse_json(text: str, lines_before: int) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise EarmarkError(f"line {lines_before + error.lineno}: not JSON ({error.msg})") from error
    except RecursionError as error:
        raise EarmarkError(f"nested more than {MAX_NESTING} deep") from error


def _without_repeats(pairs: list[Any]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if not isinstance(key, str) or key in mapping:
            raise EarmarkError(
                f'the key "{str(key)[:40]}" {"is given twice" if isinstance(key, str) else "is not text"}'
            )
        mapping[key] = value
    return mapping


def _records(document: Any) -> Iterator[Record]:
    lists = [(document, None)] if isinstance(document, list) else list(_find_lists(document, 1))
    if not lists:
        raise EarmarkError(f"holds no list: {WAY_OUT}")
    entries = ((entry, boost) for listed, boost in lists for entry in listed)
    for number, (entry, boost) in enumerate(entries, 1):
        record = _record(f"entry {number}", entry)
        yield record if record.boost is not None or boost is None else record._replace(boost=boost)


def _find_lists(value: Any, depth: int) -> Iterator[tuple[list[Any], Any]]:
    """Each list under a known key, with the boost that stands beside it."""
    if depth > MAX_NESTING:
        raise EarmarkError(f"nested more than {MAX_NESTING} deep")
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        if isinstance(inner, list) and str(key).lower().replace("_", "") in LIST_KEYS:
            yield inner, value.get("boost")
        else:
            yield from _find_lists(inner, depth + 1)


def _record(place: str, entry: Any) -> Record:
    if isinstance(entry, str):
        return Record(place, entry)
    fields = find_fields(entry) if isinstance(entry, dict) else {}
    if "phrase" not in fields:
        raise EarmarkError(f'{place}: not a phrase: {WAY_OUT}, and put quotes around a phrase that has ": " in it')
    return from_mapping(place, entry, fields)
