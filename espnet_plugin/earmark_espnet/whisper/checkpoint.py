"""What a Hugging Face Whisper checkpoint says of itself. Distilled and fine-tuned ones often say it wrongly, or not."""

from typing import Any, ClassVar

from transformers import AutoConfig, AutoTokenizer, GenerationConfig, WhisperForCausalLM
from transformers.models.whisper import configuration_whisper, modeling_whisper
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from earmark.errors import EarmarkError
from earmark.integration.hub import load_weights

START, END, NO_TIMESTAMPS = "<|startoftranscript|>", "<|endoftext|>", "<|notimestamps|>"
MULTILINGUAL_END = 50257  # its id. In the English-only vocabulary it is one less.


class Checkpoint:
    """The tokenizer is trusted before the generation config, which may be old, a teacher's, or missing."""

    def __init__(self, name: str) -> None:
        self.config, self.tokenizer = AutoConfig.from_pretrained(name), AutoTokenizer.from_pretrained(name)
        self.ids = self.tokenizer.get_added_vocab()
        if not {START, END, NO_TIMESTAMPS} <= self.ids.keys():
            raise EarmarkError(
                f"{name} has no tokenizer: copy tokenizer.json from the Whisper that it was trained from"
            )
        self.sos, self.eos, self.no_timestamps = (self.ids[token] for token in (START, END, NO_TIMESTAMPS))
        try:
            self.generation = GenerationConfig.from_pretrained(name)
        except OSError:
            self.generation = GenerationConfig()

    @property
    def is_multilingual(self) -> bool:
        return self.eos >= MULTILINGUAL_END

    @property
    def languages(self) -> dict[str, int]:
        """The token of each. An English-only model has them too, but was not trained with them."""
        found = {code: self.ids.get(f"<|{code}|>") for code in LANGUAGES} if self.is_multilingual else {}
        return {code: token for code, token in found.items() if token is not None}

    @property
    def suppressed(self) -> list[int]:
        """The tokens that it never writes."""
        usual = (
            configuration_whisper.NON_SPEECH_TOKENS_MULTI
            if self.is_multilingual
            else configuration_whisper.NON_SPEECH_TOKENS
        )
        return [*self._setting("suppress_tokens", usual), *range(self.eos + 1, self.config.vocab_size)]

    @property
    def suppressed_at_first(self) -> list[int]:
        space = self.tokenizer.encode(" ", add_special_tokens=False)
        return [*self.suppressed, *self._setting("begin_suppress_tokens", [*space, self.eos])]

    @property
    def alignment_heads(self) -> list[tuple[int, int]]:
        """The (layer, head) pairs that follow the audio. If none are known, those of the upper layers do together."""
        layers, heads = self.config.decoder_layers, self.config.decoder_attention_heads
        given = self._setting("alignment_heads", [])
        if given and all(layer < layers and head < heads for layer, head in given):
            return [(layer, head) for layer, head in given]
        return [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]

    def _setting(self, key: str, default: Any) -> Any:
        values = (getattr(source, key, None) for source in (self.generation, self.config))
        return next((value for value in values if value is not None), default)


class _Encoder(modeling_whisper.WhisperEncoder):
    _keys_to_ignore_on_load_unexpected: ClassVar = ["decoder", "proj_out"]


def load_encoder(name: str) -> Any:
    """It reads none of the decoder's weights."""
    return load_weights(_Encoder, name, key_mapping={r"^(model\.)?encoder\.": ""})


class _Decoder(WhisperForCausalLM):
    _keys_to_ignore_on_load_unexpected: ClassVar = [r"encoder\."]


def load_decoder(name: str) -> Any:
    """With its output layer, and none of the encoder's weights."""
    return load_weights(_Decoder, name, generation_config=GenerationConfig())
