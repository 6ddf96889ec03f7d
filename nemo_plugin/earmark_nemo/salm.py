"""NeMo's speech LLMs, such as canary-qwen, behind `earmark.load`. They are no `ASRModel`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from nemo.collections.common.prompts import PromptFormatter
from nemo.collections.speechlm2.models import SALM
from torch.nn.utils.rnn import pad_sequence
from transformers import BatchFeature

from earmark.integration.discovery import ModelSource
from earmark.integration.hub import choose_device
from earmark.llm.backend import LlmBackend
from earmark.llm.families import Family
from earmark.options import Options

TASK = "Transcribe the following: "  # the one that canary-qwen was trained with


class Salm(Family):
    """Its language model becomes a plain one of transformers, which is given the audio as embeddings."""

    def __init__(self, salm: Any) -> None:
        self.salm, self.formatter = salm.eval(), PromptFormatter.resolve(salm.cfg.prompt_format)(salm.tokenizer)
        model = salm.llm.merge_and_unload() if hasattr(salm.llm, "merge_and_unload") else salm.llm  # its LoRA
        model.model.embed_tokens = salm.embed_tokens  # which NeMo has taken out
        super().__init__(model, salm.tokenizer.tokenizer, salm.sampling_rate)

    @torch.no_grad()
    def requests(self, waves: Sequence[np.ndarray], prompts: Sequence[str], language: str | None) -> Any:
        device = self.model.device
        padded = pad_sequence([torch.from_numpy(wave) for wave in waves], batch_first=True).to(device)
        lengths = torch.tensor([len(wave) for wave in waves], device=device)
        heard, frames = self.salm.perception(input_signal=padded, input_signal_length=lengths)
        rows = [self._embedded(prompt, own[:count]) for prompt, own, count in zip(prompts, heard, frames, strict=True)]
        embedded = pad_sequence(rows, batch_first=True, padding_side="left")
        mask = pad_sequence([lengths.new_ones(len(row)) for row in rows], batch_first=True, padding_side="left")
        # The ids only tell `generate` how long the request is.
        return BatchFeature({"input_ids": torch.zeros_like(mask), "inputs_embeds": embedded, "attention_mask": mask})

    def cast(self, dtype: Any) -> None:
        self.salm.to(dtype)

    def _embedded(self, prompt: str, heard: torch.Tensor) -> torch.Tensor:
        content = f"{self.as_text(prompt)}\n{TASK}{self.salm.audio_locator_tag}".lstrip()
        tokens = self.formatter.encode_dialog([{"role": "user", "content": content}])["input_ids"].to(heard.device)
        place, embed = tokens.tolist().index(self.salm.audio_locator_tag_id), self.salm.embed_tokens
        return torch.cat([embed(tokens[:place]), heard.to(embed.weight), embed(tokens[place + 1 :])])


def load(source: ModelSource, beam: int, device: str | None, options: dict[str, Any]) -> LlmBackend:
    """It never learned to read a list, so by default its prompt has none."""
    salm = SALM.from_pretrained(source.name, strict=True).to(choose_device(device))
    return LlmBackend(Salm(salm), beam, Options().updated(options))
