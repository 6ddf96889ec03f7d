"""A list as the text of a prompt."""

from collections.abc import Iterable

from earmark.errors import EarmarkError


def listing(phrases: Iterable[str]) -> str:
    """Alphabetical, so that a phrase's place says nothing."""
    return ", ".join(sorted(phrases, key=lambda phrase: (phrase.casefold(), phrase)))


def too_long(tokens: int, limit: int) -> EarmarkError:
    return EarmarkError(
        f"the list takes {tokens} tokens and the model's prompt holds {limit}: filter it with --shortlist-model, "
        "such as facebook/wav2vec2-base-960h, which needs the nemo extra"
    )
