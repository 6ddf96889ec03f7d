"""How each family of speech LLM is asked for a transcript, as its own documentation has it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import transformers

from earmark.errors import EarmarkError
from earmark.integration.hub import load_weights

END_OF_TURN = "<|im_end|>"  # in the chat template of every Qwen


class Family:
    """A model that transformers' `generate` runs, and how it is asked."""

    takes_batches = True

    def __init__(self, model: Any, tokenizer: Any, sample_rate: int) -> None:
        self.model, self.tokenizer, self.sample_rate = model.eval(), tokenizer, sample_rate
        added = tokenizer.get_added_vocab()
        self._special = re.compile("|".join(map(re.escape, [*sorted(added, key=len, reverse=True), "<|"])))
        given = model.generation_config.eos_token_id  # Qwen3-Omni's checkpoint gives its thinker none
        ends = [*(given if isinstance(given, list) else [given]), added.get(END_OF_TURN), tokenizer.eos_token_id]
        self.ends: list[int] = [token for token in dict.fromkeys(ends) if token is not None]

    def as_text(self, text: str) -> str:
        """A word joiner within each special token makes the tokenizer read it as text."""
        return self._special.sub(lambda token: "\u2060".join(token.group()), text)

    def requests(self, waves: Sequence[np.ndarray], prompts: Sequence[str], language: str | None) -> Any:
        """The model's inputs, padded on the left."""
        raise NotImplementedError

    def read(self, tokens: Any) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True).strip()

    def questions(self, waves: Sequence[np.ndarray], texts: Sequence[str]) -> Any:
        raise EarmarkError("this model only transcribes: a shortlist needs Qwen3-Omni, or a model with a CTC head")

    def cast(self, dtype: Any) -> None:
        self.model.to(dtype)


class _WithProcessor(Family):
    class_name: str

    def __init__(self, name: str, device: str) -> None:
        spread = "auto" if device == "cuda" else device  # over all GPUs, unless one is named
        model = load_weights(getattr(transformers, self.class_name), name, dtype="auto", device_map=spread)
        self.processor = transformers.AutoProcessor.from_pretrained(name)
        self.processor.tokenizer.padding_side = "left"
        super().__init__(model, self.processor.tokenizer, self.processor.feature_extractor.sampling_rate)


class VibeVoice(_WithProcessor):
    """Its processor makes the prompt "extra info"."""

    class_name = "VibeVoiceAsrForConditionalGeneration"
    takes_batches = False  # its encoder adds noise, which would differ with a row's place

    def requests(self, waves: Sequence[np.ndarray], prompts: Sequence[str], language: str | None) -> Any:
        return self.processor.apply_transcription_request(
            list(waves), prompt=[self.as_text(each) or None for each in prompts]
        )

    def read(self, tokens: Any) -> str:
        return self.processor.decode(tokens, return_format="transcription_only")


class Qwen3Asr(_WithProcessor):
    """Its processor makes the prompt a system message."""

    class_name = "Qwen3ASRForConditionalGeneration"

    def requests(self, waves: Sequence[np.ndarray], prompts: Sequence[str], language: str | None) -> Any:
        return self.processor.apply_transcription_request(
            list(waves), language, [self.as_text(each) or None for each in prompts]
        )

    def read(self, tokens: Any) -> str:
        return self.processor.decode(tokens, return_format="transcription_only")


class Qwen3Omni(_WithProcessor):
    """Only its thinker is loaded. Its authors put a task after the audio, and give no system prompt."""

    class_name = "Qwen3OmniMoeThinkerForConditionalGeneration"

    def requests(self, waves: Sequence[np.ndarray], prompts: Sequence[str], language: str | None) -> Any:
        from transformers.models.whisper.tokenization_whisper import LANGUAGES

        named = f"{LANGUAGES.get(language, language).title()} " if language else ""
        task = "请将这段中文语音转换为纯文本。" if language == "zh" else f"Transcribe the {named}audio into text."
        return self.questions(
            waves, [f"It may contain these words: {each}\n{task}" if each else task for each in prompts]
        )

    def questions(self, waves: Sequence[np.ndarray], texts: Sequence[str]) -> Any:
        contents = [[{"type": "audio"}, {"type": "text", "text": self.as_text(text)}] for text in texts]
        chats = [[{"role": "user", "content": content}] for content in contents]
        rendered = self.processor.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        return self.processor(text=rendered, audio=list(waves), return_tensors="pt", padding=True, padding_side="left")


def open_family(name: str, device: str) -> Family:
    config, _ = transformers.PreTrainedConfig.get_config_dict(name)
    if config["model_type"].startswith("qwen3_omni"):
        return Qwen3Omni(name, device)
    if config["model_type"] != "qwen3_asr":
        return VibeVoice(name, device)
    if "thinker_config" in config:  # transformers would find none of its weights
        raise EarmarkError(
            f"{name} is laid out for Qwen's own package: use its twin for transformers, such as Qwen/Qwen3-ASR-1.7B-hf"
        )
    return Qwen3Asr(name, device)
