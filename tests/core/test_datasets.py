from pathlib import Path

import pytest

from earmark import EarmarkError
from earmark.io.datasets import read_dataset


def read(tmp_path, files, path="."):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return [(row.audio(), row.span(), row.string("text")) for row in read_dataset(tmp_path / path)]


def test_kaldi(tmp_path):
    files = {"wav.scp": "r /data/a b.wav\n", "segments": "u r 1.5 4\n", "text": "u hello there\n"}
    assert read(tmp_path, files) == [(Path("/data/a b.wav"), {"offset": 1.5, "duration": 2.5}, "hello there")]
    with pytest.raises(EarmarkError, match="not run"):
        read(tmp_path, {"wav.scp": "r sox a.wav - |\n"})


def test_librispeech(tmp_path):
    assert read(tmp_path, {"1/2/1-2.trans.txt": "1-2-0 GOOD DAY\n"}) == [(tmp_path / "1/2/1-2-0.flac", {}, "good day")]


def test_common_voice(tmp_path):
    files = {"dev.tsv": 'client_id\tpath\tsentence\nx\ta.mp3\t"Hi, she said.\ny\tb.mp3\tBye.\n'}
    assert read(tmp_path, files, "dev.tsv") == [
        (tmp_path / "clips/a.mp3", {}, '"Hi, she said.'),
        (tmp_path / "clips/b.mp3", {}, "Bye."),
    ]
