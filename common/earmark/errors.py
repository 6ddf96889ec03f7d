"""The errors and warnings that earmark gives its users."""


class EarmarkError(ValueError):
    """Bad input, or a model that cannot do what was asked. The message is one line that names the cause."""


class PromptTooLongError(EarmarkError):
    """A list does not fit in a model's prompt."""


class EarmarkWarning(UserWarning):
    """Something that a user should know, though the work goes on."""


class UnspellableWarning(EarmarkWarning):
    """The model has no tokens for a listed phrase, so it can never write it."""


def first_line(error: BaseException) -> str:
    """A library's error, cut to fit into one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
