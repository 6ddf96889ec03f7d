"""A list as the text of a prompt."""

from collections.abc import Iterable

from earmark.errors import PromptTooLongError
from earmark.options import Options
from earmark.phrases.folding import find_words
from earmark.phrases.phrase_list import PhraseList

ECHO_RUN = 6  # words in the prompt's own order. People do not speak a list alphabetically.


def prompt_text(phrases: PhraseList, options: Options) -> str:
    """The context, and then the list in alphabetical order, so that a phrase's place says nothing."""
    texts = phrases.shown.texts if options.prompt else []
    return " ".join(
        filter(None, [options.context, ", ".join(texts) if options.prompt_order == "given" else listing(texts)])
    )


def listing(texts: Iterable[str]) -> str:
    return ", ".join(sorted(texts, key=lambda text: (text.casefold(), text)))


def is_echo(answer: str, prompt: str) -> bool:
    """Whether an answer has no words but the prompt's, or recites a run of it."""
    said, given = ([word.key for word in find_words(text)] for text in (answer, prompt))
    runs = ({tuple(words[i : i + ECHO_RUN]) for i in range(len(words) - ECHO_RUN + 1)} for words in (said, given))
    return set(said) <= set(given) or bool(next(runs) & next(runs))


def too_long(tokens: int, limit: int) -> PromptTooLongError:
    return PromptTooLongError(
        f"the prompt takes {tokens} tokens and the model holds {limit}: filter the list with --shortlist-model, "
        "such as facebook/wav2vec2-base-960h, which needs the nemo extra"
    )
