import numpy as np
import pytest

from earmark import EarmarkError
from earmark.audio import write_audio
from earmark.io.datasets import read_dataset


def read(tmp_path, files, path="."):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text) if text else write_audio(tmp_path / name, np.zeros(80000), 16000)
    return [(row.audio(), row.span(), row.string("text")) for row in read_dataset(tmp_path / path)]


def test_kaldi(tmp_path):
    audio = tmp_path / "a b.wav"
    files = {"a b.wav": None, "wav.scp": f"r {audio}\n", "text": "r hello there\n"}
    assert read(tmp_path, files) == [(audio, {}, "hello there")]
    files = {"segments": "u r 1.5 4\nv r 4 -1\n", "text": "u hello\nv there\n"}
    assert read(tmp_path, files) == [
        (audio, {"offset": 1.5, "duration": 2.5}, "hello"),
        (audio, {"offset": 4, "duration": 1}, "there"),
    ]
    with pytest.raises(EarmarkError, match="w has no segment"):
        read(tmp_path, {"text": "u hello\nv there\nw again\n"})
    with pytest.raises(EarmarkError, match="not run"):
        read(tmp_path, {"wav.scp": f"r touch {tmp_path}/ran |\n"})
    assert not (tmp_path / "ran").exists()


def test_librispeech(tmp_path):
    files = {"1/2/1-2.trans.txt": "1-2-0 GOOD DAY\n", "1/2/1-2-0.flac": None}
    assert read(tmp_path, files) == [(tmp_path / "1/2/1-2-0.flac", {}, "good day")]
    with pytest.raises(EarmarkError, match="line 2: its FLAC file is missing"):
        read(tmp_path, {"1/2/1-2.trans.txt": "1-2-0 GOOD DAY\n1-2-1 BYE\n"})


def test_common_voice(tmp_path):
    files = {"dev.tsv": 'client_id\tpath\tsentence\nx\ta.mp3\t"Hi, she said.\ny\tb.mp3\tBye.\n'}
    assert read(tmp_path, files, "dev.tsv") == [
        (tmp_path / "clips/a.mp3", {}, '"Hi, she said.'),
        (tmp_path / "clips/b.mp3", {}, "Bye."),
    ]
