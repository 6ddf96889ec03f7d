"""Whisper's byte-level tokenizer, as ESPnet's tokenizer and token-id converter in one."""

from collections.abc import Iterable, Sequence
from functools import cache

from espnet2.text.abs_tokenizer import AbsTokenizer
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from earmark.errors import EarmarkError
from earmark.phrases.prompt import too_long
from earmark_espnet.whisper.checkpoint import NO_TIMESTAMPS, START, Checkpoint

PREVIOUS = "<|startofprev|>"
MAX_PROMPT = 224  # tokens: half of Whisper's positions, as in its training


class WhisperTokenizer(AbsTokenizer):
    """Also builds the prompt that chooses the language and the task."""

    def __init__(self, model: str) -> None:
        checkpoint = Checkpoint(model)
        self.model, self.tokenizer, self.languages = model, checkpoint.tokenizer, checkpoint.languages
        names = self.tokenizer.convert_ids_to_tokens(range(checkpoint.config.vocab_size))
        self.token_list: list[str] = [f"<|{i}|>" if name is None else name for i, name in enumerate(names)]
        self.eos = checkpoint.eos

    def language_code(self, language: str) -> str:
        """Whisper's code for "de", "de-AT" or "German"."""
        code = TO_LANGUAGE_CODE.get(language.lower(), language.lower().replace("_", "-").split("-")[0])
        known = self.languages or ["en"]
        if code not in known:
            raise EarmarkError(f'{self.model} has no language "{language}": it has {", ".join(sorted(known))}')
        return code

    def prompt(self, code: str, timestamps: bool = False) -> list[int]:
        """The tokens that ask for a transcript in a language."""
        task = [f"<|{code}|>", "<|transcribe|>"] if self.languages else []
        return self.tokens2ids([START, *task] if timestamps else [START, *task, NO_TIMESTAMPS])

    def previous_text(self, text: str) -> list[int]:
        """The tokens that give a text as what came before the audio."""
        tokens = self.tokens2ids([PREVIOUS, *self.text2tokens(text)])
        if len(tokens) > MAX_PROMPT:
            raise too_long(len(tokens), MAX_PROMPT)
        return tokens

    def previous_tokens(self, tokens: Sequence[int]) -> list[int]:
        """The same for as many of the last tokens as fit."""
        return [*self.tokens2ids([PREVIOUS]), *tokens[1 - MAX_PROMPT :]]

    def text2tokens(self, line: str) -> list[str]:
        """Words start with a space, as Whisper writes them. Text that looks like a special token stays text."""
        return self.tokenizer.tokenize(" " + line.strip(), split_special_tokens=True)

    def texts2ids(self, lines: Sequence[str]) -> list[list[int]]:
        """The same for many at once."""
        spaced = [" " + line.strip() for line in lines]
        return self.tokenizer(spaced, add_special_tokens=False, split_special_tokens=True).input_ids if lines else []

    def tokens2text(self, tokens: Iterable[str]) -> str:
        return self.ids2text(self.tokens2ids(tokens))

    def ids2text(self, ids: Iterable[int]) -> str:
        """Without special tokens and times."""
        return self.tokenizer.decode([i for i in ids if i < self.eos], clean_up_tokenization_spaces=False).strip()

    def tokens2ids(self, tokens: Iterable[str]) -> list[int]:
        return self.tokenizer.convert_tokens_to_ids(list(tokens))

    def ids2tokens(self, integers: Iterable[int]) -> list[str]:
        return [self.token_list[i] for i in integers]

    def get_num_vocabulary_size(self) -> int:
        return len(self.token_list)


tokenizer_for = cache(WhisperTokenizer)  # for an adapter, which has only its model's name
