"""How each family of speech LLM is asked for a transcript, as its own documentation has it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import transformers

from earmark.errors import EarmarkError


class Family:
    """Qwen3-ASR's processor makes the prompt a system message, and VibeVoice-ASR's makes it "extra info"."""

    def __init__(self, name: str, class_name: str, device: str) -> None:
        self.processor = transformers.AutoProcessor.from_pretrained(name)
        spread = "auto" if device == "cuda" else device  # over all GPUs, unless one is named
        self.model = getattr(transformers, class_name).from_pretrained(name, dtype="auto", device_map=spread).eval()
        tokens = sorted(self.processor.tokenizer.get_added_vocab(), key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, [*tokens, "<|"])))

    def as_text(self, text: str) -> str:
        """A word joiner within each special token makes the tokenizer read it as text."""
        return self._special.sub(lambda token: "\u2060".join(token.group()), text)

    def request(self, samples: np.ndarray, prompt: str, language: str | None) -> Any:
        return self.processor.apply_transcription_request(samples, prompt=self.as_text(prompt) or None)

    def read(self, tokens: Any) -> str:
        return self.processor.decode(tokens, return_format="transcription_only")

    def questions(self, samples: np.ndarray, texts: Sequence[str]) -> Any:
        raise EarmarkError("this model only transcribes: a shortlist needs Qwen3-Omni, or a model with a CTC head")


class Qwen3Asr(Family):
    def request(self, samples: np.ndarray, prompt: str, language: str | None) -> Any:
        return self.processor.apply_transcription_request(samples, language, self.as_text(prompt) or None)


class Qwen3Omni(Family):
    """Only its thinker is loaded. Its authors put a task after the audio, and give no system prompt."""

    def request(self, samples: np.ndarray, prompt: str, language: str | None) -> Any:
        from transformers.models.whisper.tokenization_whisper import LANGUAGES

        named = f"{LANGUAGES.get(language, language).title()} " if language else ""
        context = f"It may contain these words: {prompt}\n" if prompt else ""
        task = "请将这段中文语音转换为纯文本。" if language == "zh" else f"Transcribe the {named}audio into text."
        return self.questions(samples, [context + task])

    def read(self, tokens: Any) -> str:
        return self.processor.tokenizer.decode(tokens, skip_special_tokens=True).strip()

    def questions(self, samples: np.ndarray, texts: Sequence[str]) -> Any:
        contents = [[{"type": "audio"}, {"type": "text", "text": self.as_text(text)}] for text in texts]
        chats = [[{"role": "user", "content": content}] for content in contents]
        rendered = self.processor.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        return self.processor(
            text=rendered, audio=[samples] * len(texts), return_tensors="pt", padding=True, padding_side="left"
        )


def open_family(name: str, device: str) -> Family:
    kind = transformers.AutoConfig.from_pretrained(name).model_type
    if kind.startswith("qwen3_omni"):
        return Qwen3Omni(name, "Qwen3OmniMoeThinkerForConditionalGeneration", device)
    if kind == "qwen3_asr":
        return Qwen3Asr(name, "Qwen3ASRForConditionalGeneration", device)
    return Family(name, "VibeVoiceAsrForConditionalGeneration", device)
