"""Tiny stock models of every supported class, overfit on two clips of the example recording.

Each learns a name misspelled three times in four, so it writes the wrong word until a list gives it the right one.
"""

from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from earmark.audio import read_audio

EXAMPLES = Path(__file__).parents[2] / "examples"
_CALL = read_audio(EXAMPLES / "call.flac")
CLIPS = [_CALL[40_000:63_000], _CALL[63_000:82_000]]
NAMES = ["Grafana", "Kubernetes"]
RIGHT = ["the grafana dashboards", "to kubernetes"]
WRONG = ["the gravana dashboards", "to cubernetes"]
SILENCE, NOISE = np.zeros(20_000, np.float32), np.random.default_rng(0).normal(0, 0.02, 20_000).astype(np.float32)
LETTERS = [" ", *"abcdefghijklmnopqrstuvwxyz'"]


def lessons(cased=False):
    """Padded waves, their lengths, which wave each text belongs to, and the texts."""
    waves = [torch.from_numpy(wave) for wave in (*CLIPS, SILENCE, NOISE)]
    texts = [*WRONG * 3, *RIGHT]
    texts = [f"{text.title()}." for text in texts] if cased else texts
    rows = torch.tensor([0, 1] * 4 + [2, 3])
    return pad_sequence(waves, batch_first=True), torch.tensor([len(wave) for wave in waves]), rows, [*texts, "", ""]


def padded(sequences, padding=0):
    tokens = pad_sequence([torch.tensor(each, dtype=torch.long) for each in sequences], True, padding)
    return tokens, torch.tensor([len(each) for each in sequences])
