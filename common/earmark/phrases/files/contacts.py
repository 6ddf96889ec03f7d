"""Address books: Outlook's and Google's tables, and vCards. A contact is its name, or else its company."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from earmark.errors import EarmarkError, first_line
from earmark.phrases.fields import plain
from earmark.phrases.files.records import Record
from earmark.phrases.folding import UNSPACED

# As `plain` gives them. Outlook writes its columns in the user's language.
COLUMNS = {
    "given": ("firstname", "givenname", "vorname", "prénom", "nombre", "voornaam"),
    "family": ("lastname", "familyname", "surname", "nachname", "nom", "apellido", "achternaam"),
    "company": ("company", "organizationname", "organization1name", "firma", "société", "organización", "bedrijf"),
    "given_sound": ("phoneticfirstname", "givennameyomi"),
    "family_sound": ("phoneticlastname", "familynameyomi"),
}
_STRAY_SPACES = re.compile(r"^((?:BEGIN|END):VCARD|)[ \t]+$", re.MULTILINE | re.IGNORECASE)


def contact_columns(names: Iterable[str]) -> dict[str, str]:
    """The column of each part of a contact, or none if this is no address book."""
    plains = {plain(name): name for name in names}
    found = {part: plains[key] for part, keys in COLUMNS.items() for key in keys if key in plains}
    return found if "given" in found and "family" in found and "phrase" not in plains else {}


def from_contact(place: str, row: Mapping[str, str], columns: Mapping[str, str]) -> Record:
    return _contact(place, **{part: row.get(name, "") for part, name in columns.items()})


def read_vcard(text: str) -> Iterator[Record]:
    import vobject

    text = _STRAY_SPACES.sub(r"\1", text)
    try:
        cards = [card for card in vobject.readComponents(text, allowQP=True) if card.name == "VCARD"]
    except Exception as error:  # vobject has errors of many kinds
        raise EarmarkError(f"not a vCard ({first_line(error)[:80]})") from error
    for number, card in enumerate(cards, 1):
        name, shown = card.getChildValue("n"), _text(card.getChildValue("fn"))
        parts = [_text(getattr(name, part, "")) for part in ("given", "family")]
        given, family = parts if any(parts) else (shown, "")
        sounds = (_text(card.getChildValue(f"x_phonetic_{part}_name")) for part in ("first", "last"))
        yield _contact(f"entry {number}", given, family, _text(card.getChildValue("org", [""])[:1]), *sounds)


def _contact(
    place: str, given: str, family: str, company: str = "", given_sound: str = "", family_sound: str = ""
) -> Record:
    """One that has only an address or a number for a name is a blank."""
    name = _full(given, family)
    if "@" in name or not any(map(str.isalpha, name)):
        return Record(place, company)
    spoken = _full(given_sound or given, family_sound or family)
    return Record(place, name, sounds_like=None if spoken == name else [spoken])


def _full(given: str, family: str) -> str:
    return family + given if UNSPACED.match(family) else f"{given} {family}".strip()


def _text(value: Any) -> str:
    return " ".join(value) if isinstance(value, list) else str(value or "")
