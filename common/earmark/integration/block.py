"""The `biasing` block of a toolkit's config: a list and the options."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.options import Options
from earmark.phrases import PhraseList, Phrases

SAVED = "saved_phrases"
FORMAT = 1


def read_block(block: Any, phrases: Phrases = None, **options: Any) -> tuple[PhraseList, Options]:
    """Arguments take the place of the block's values. In a block, a string under `phrases` names a file."""
    if not isinstance(block, Mapping | None):
        raise EarmarkError(f"biasing must be a block of keys such as phrases, not {block!r}")
    given = dict(block or {})
    listed, saved = given.pop("phrases", None), given.pop(SAVED, None)
    settings = Options().updated({**given, **options})
    if phrases is not None:
        return PhraseList.of(phrases), settings
    return _read_saved(saved) + (Path(listed).expanduser() if isinstance(listed, str) else listed), settings


def write_block(phrases: PhraseList, options: Options) -> dict[str, Any]:
    """A block that needs no other file. The list is one JSON string, in which OmegaConf finds no `${...}`."""
    changed = {key: value for key, value in asdict(options).items() if value != getattr(Options, key)}
    return {**changed, SAVED: json.dumps({"format": FORMAT, "phrases": phrases.to_json()}).replace("$", "\\u0024")}


def _read_saved(saved: str | None) -> PhraseList:
    if saved is None:
        return PhraseList()
    try:
        stored = json.loads(saved)
        version, entries = stored["format"], stored["phrases"]
    except (ValueError, TypeError, KeyError) as error:
        raise EarmarkError(f"biasing.{SAVED} is damaged: put your own list under biasing.phrases") from error
    if version != FORMAT:
        raise EarmarkError(f"biasing.{SAVED} has format {version}, which needs a later release of earmark")
    return PhraseList(entries)
