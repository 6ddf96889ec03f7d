"""A list as the text of a prompt."""

from collections.abc import Iterable

from earmark.errors import PromptTooLongError
from earmark.options import Options
from earmark.phrases.phrase_list import PhraseList


def prompt_text(phrases: PhraseList, options: Options) -> str:
    """The context, and then the list in alphabetical order, so that a phrase's place says nothing."""
    texts = phrases.shown.texts if options.prompt else []
    return " ".join(
        filter(None, [options.context, ", ".join(texts) if options.prompt_order == "given" else listing(texts)])
    )


def listing(texts: Iterable[str]) -> str:
    return ", ".join(sorted(texts, key=lambda text: (text.casefold(), text)))


def too_long(tokens: int, limit: int) -> PromptTooLongError:
    return PromptTooLongError(
        f"the prompt takes {tokens} tokens and the model holds {limit}: filter the list with --shortlist-model, "
        "such as facebook/wav2vec2-base-960h, which needs the nemo extra"
    )
