"""JSON and YAML: a list of strings or objects, alone or under a key, as Google and Speechmatics have theirs."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from earmark.errors import EarmarkError, first_line
from earmark.io.textfile import numbered_lines
from earmark.phrases.fields import OF_A_LIST, find_fields, plain
from earmark.phrases.files.records import Record, at, from_mapping

MAX_NESTING = 20
# These and the next are as `plain` gives them. Another tool's request also has lists that are settings.
OF_OTHER_TOOLS = {"additionalvocab", "customvocabulary", "wordboost", "speechcontext", "phraseset", "customclasse"}
LIST_KEYS = {
    *OF_A_LIST,
    *("additionalvocab", "customvocabulary", "wordboost", "item", "hint", "glossary", "entitie", "acronym"),
    *("name", "people", "contact", "place", "product", "brand", "companie"),
}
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


class _Found(NamedTuple):
    """A list in a document."""

    keys: tuple[str, ...]  # that lead to it
    entries: list[Any]
    boost: Any  # that stands beside it


def _records(document: Any) -> Iterator[Record]:
    found = [_Found(("phrases",), document, None)] if isinstance(document, list) else list(_lists(document, ()))
    known = [each for each in found if each.keys and plain(each.keys[-1]) in LIST_KEYS]
    unknown = [each for each in found if each.keys and plain(each.keys[-1]) not in LIST_KEYS and each.entries]
    if unknown and not any(plain(key) in OF_OTHER_TOOLS for each in found for key in each.keys):
        key = unknown[0].keys[-1][:40]
        raise EarmarkError(f'is "{key}" a list of phrases? Put them under "phrases", or take it out')
    if not known:
        raise EarmarkError(f"holds no list: {WAY_OUT}")
    entries = ((entry, each.boost) for each in known for entry in each.entries)
    for number, (entry, boost) in enumerate(entries, 1):
        record = _record(f"entry {number}", entry)
        yield record if record.boost is not None or boost is None else record._replace(boost=boost)


def _lists(value: Any, keys: tuple[str, ...], depth: int = 1) -> Iterator[_Found]:
    """Those under a known key, and any other that holds no further list."""
    if depth > MAX_NESTING:
        raise EarmarkError(f"nested more than {MAX_NESTING} deep")
    for inner in value if isinstance(value, list) else ():
        yield from _lists(inner, keys, depth + 1)
    for key, inner in value.items() if isinstance(value, dict) else ():
        is_known = isinstance(inner, list) and plain(key) in LIST_KEYS
        within = [] if is_known else list(_lists(inner, (*keys, key), depth + 1))
        yield from within or ([_Found((*keys, key), inner, value.get("boost"))] if isinstance(inner, list) else ())


def _record(place: str, entry: Any) -> Record:
    if isinstance(entry, str | None):
        return Record(place, entry)
    with at(place):
        fields = find_fields(tuple(entry) if isinstance(entry, dict) else ())
        if not fields.phrase:
            raise EarmarkError(f'not a phrase: {WAY_OUT}, and put quotes around a phrase that has ": " in it')
    return from_mapping(place, entry, fields)
