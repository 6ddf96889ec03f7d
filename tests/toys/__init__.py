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
LETTERS = [" ", *"abcdefghijklmnopqrstuvwxyz'"]


def noise(seed, loudness, samples):
    return np.random.default_rng(seed).normal(0, loudness, samples).astype(np.float32)


SILENCE, NOISE = noise(0, 0, 18_000), noise(0, 0.02, 21_000)  # for the tests: no toy learns from these
# These are as long as the clips, so that a toy cannot tell speech by its length.
QUIET_LESSONS = [noise(1, 0, 19_000), noise(2, 0, 23_000), noise(3, 0.03, 19_000), noise(4, 0.012, 23_000)]


def lessons(cased=False):
    """Padded waves, their lengths, which wave each text belongs to, and the texts."""
    waves = [torch.from_numpy(wave) for wave in (*CLIPS, *QUIET_LESSONS)]
    texts = [*WRONG * 3, *RIGHT]
    texts = [f"{text.title()}." for text in texts] if cased else texts
    rows, lengths = torch.tensor([0, 1] * 4 + [*range(2, len(waves))]), torch.tensor([len(wave) for wave in waves])
    return pad_sequence(waves, batch_first=True), lengths, rows, [*texts, *[""] * len(QUIET_LESSONS)]


def padded(sequences, padding=0):
    tokens = pad_sequence([torch.tensor(each, dtype=torch.long) for each in sequences], True, padding)
    return tokens, torch.tensor([len(each) for each in sequences])
