"""Adapters of format 1 act as they did at 6aad625, whose code gave the results in `stored_adapters.json`.

Their weights are drawn by seed, under the names and in the shapes that it saved.
"""

import json
import zlib
from pathlib import Path

import pytest
import torch

import earmark_espnet
from conftest import WHISPER
from earmark.adapters.baleen import Baleen, Settings
from earmark.adapters.files import Adapter, Description, save_adapter
from earmark_espnet.whisper import WhisperSpeech2Text
from toys import CLIPS, NAMES

STORED = json.loads(Path(__file__).with_name("stored_adapters.json").read_text())


def write(folder, stored):
    def drawn(name, shape):
        weight = torch.randn(shape, generator=torch.Generator().manual_seed(zlib.crc32(name.encode())))
        return weight * stored["scale"] + ("norm" in name and name.endswith("weight"))

    weights = {name: drawn(name, json.loads(shape)) for name, shape in stored["shapes"].items()}
    save_adapter(folder, Description(**stored["description"]), weights)
    return str(folder)


@pytest.fixture(scope="module")
def whisper():
    return WhisperSpeech2Text(WHISPER, beam_size=1, maxlenratio=-6.0)


def decoded(whisper, adapter):
    *_, hypothesis = earmark_espnet.attach(whisper, NAMES, adapter=adapter, strength=0, refund=False)(CLIPS[1])[0]
    return [*hypothesis.yseq.tolist(), float(hypothesis.score)]


def offsets(folder):
    adapter = Adapter(folder)
    module = Baleen(Settings(**adapter.settings), 2, 4).eval()
    adapter.load_into(dict(module.named_parameters()))
    return module([NAMES]).flatten().tolist()


@pytest.mark.parametrize("name", STORED)
def test_a_stored_adapter_acts_as_it_did(whisper, tmp_path, name):
    folder = write(tmp_path, STORED[name])
    result = offsets(folder) if name == "baleen" else decoded(whisper, folder)
    assert result == pytest.approx(STORED[name]["result"], abs=0.01)
