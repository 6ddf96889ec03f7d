"""The prepared windows, as an espnet3 dataset."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from espnet3.components.data.base_dataset import BaseDataset
from espnet3.contract import Field
from safetensors.torch import load_file
from torch.nn.utils.rnn import pad_sequence

from earmark.audio import read_audio
from earmark_espnet.adapters.frozen import Frozen


class Dataset(BaseDataset):
    fields = (Field("text", "text"),)

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.windows = [json.loads(line) for line in (self.folder / "windows.jsonl").read_text().splitlines()]

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        window = self.windows[int(index)]
        if "encoded" in window:
            frozen = load_file(self.folder / window["frozen"]) if "frozen" in window else {}
            return {**window, "speech": np.load(self.folder / window["encoded"]), **frozen}
        return {
            **window,
            "speech": read_audio(Path(window["audio"]), 16000, window.get("offset", 0), window.get("duration")),
        }


class Collate:
    def __init__(self, int_pad_value: int = -1) -> None:
        self.int_pad_value = int_pad_value

    def __call__(self, items: Sequence[dict[str, Any]]) -> tuple[list[str], dict[str, torch.Tensor]]:
        batch = {}
        for name, key in (("speech", "speech"), ("text", "tokens")):
            tensors = [torch.as_tensor(item[key], dtype=torch.long if key == "tokens" else None) for item in items]
            batch[name], batch[f"{name}_lengths"] = (
                pad_sequence(tensors, True, self.int_pad_value * (name == "text")),
                torch.tensor([len(each) for each in tensors]),
            )
        kept = (name for name in Frozen._fields if all(name in item for item in items))
        batch.update({name: pad_sequence([item[name] for item in items], True) for name in kept})
        return [item["text"] for item in items], batch
