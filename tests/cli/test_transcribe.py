import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from conftest import WHISPER, read_rows, write_rows
from earmark import EarmarkError
from earmark.audio import write_audio
from earmark.integration import discovery
from earmark_nemo.backend import NemoBackend
from toys import CLIPS, EXAMPLES, WRONG


@pytest.fixture
def transcribe(earmark_cli, toy):
    Path("data").mkdir()
    for name, clip in zip("ab", CLIPS, strict=True):
        write_audio(Path(f"data/{name}.wav"), clip, 16000)
    Path("terms.txt").write_text("Grafana\n")
    return lambda *arguments: earmark_cli(
        "transcribe", "--model", toy("nemo/hybrid"), "--phrases", "terms.txt", *arguments
    )


def test_the_command_prints_the_transcript_and_nothing_else():
    command = [
        Path(sys.executable).with_name("earmark"),
        "transcribe",
        "call.flac",
        "--model",
        WHISPER,
        "--phrases",
        "terms.txt",
    ]
    done = subprocess.run(command, cwd=EXAMPLES, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("Please ask Siobhán and ")
    assert (done.stdout.count("\n"), done.stderr) == (1, "")


def test_a_manifests_rows_keep_their_fields_and_add_their_lists(transcribe):
    rows = [
        {"audio_filepath": "a.wav", "speaker": "é", "duration": 0.1},
        {"audio_filepath": "b.wav", "text": "to kubernetes", "keywords": ["kubernetes"]},
        {"audio_filepath": "b.wav", "phrases": [{"phrase": "K8s", "sounds_like": ["kubernetes"]}]},
    ]
    write_rows("data/in.jsonl", rows)
    assert transcribe("--manifest", "data/in.jsonl", "--output", "out.jsonl") == (0, "", "")
    written = read_rows("out.jsonl")
    assert [row.pop("pred_text") for row in written] == ["the Grafana dashboards", WRONG[1], "to K8s"]
    assert [[match["span"] for match in row["matches"]] for row in written] == [[[4, 11]], [], [[3, 6]]]
    assert [[match["replaced"] for match in row.pop("matches")] for row in written] == [["gravana"], [], ["cubernetes"]]
    assert [row.pop("draft_text") for row in written] == [*WRONG, WRONG[1]]
    words, *_ = [row.pop("words") for row in written]
    assert [word["text"] for word in words] == ["the", "Grafana", "dashboards"]
    assert 0 <= words[0]["start"] < words[1]["end"] <= words[2]["end"] < 1.5
    assert written == rows
    assert not Path("out.jsonl.partial").exists()


def test_broken_rows_are_named_and_the_others_written(transcribe):
    write_rows(
        "in.jsonl",
        [
            {"audio_filepath": "gone.wav"},
            "{oops",
            {"audio_filepath": "data/b.wav"},
            {"audio_filepath": "data/a.wav", "phrases": 7},
        ],
    )
    status, _, errors = transcribe("--manifest", "in.jsonl", "--output", "out.jsonl")
    assert status == 1
    assert [row["pred_text"] for row in read_rows("out.jsonl")] == [WRONG[1]]
    assert all(part in errors for part in ["line 1: gone.wav", "line 2: not JSON", "line 4 (data/a.wav)", "3 of 4"])


def test_a_killed_run_resumes_unless_its_list_changed(transcribe, monkeypatch):
    heard, stock, limit = [], NemoBackend.draft_batch, [1]

    def counted(self, pieces):
        if len(heard) == limit[0]:
            raise KeyboardInterrupt
        heard.extend(f"{'ab'[len(piece.samples) == len(CLIPS[1])]}.wav" for piece in pieces)
        return stock(self, pieces)

    monkeypatch.setattr(NemoBackend, "draft_batch", counted)
    monkeypatch.setattr(NemoBackend, "may_overlap", False)
    arguments = ["data/a.wav", "data/b.wav", "--output", "out.txt", "--batch-size", "1"]
    assert transcribe(*arguments)[0] == 130
    limit[0] = 2
    assert transcribe(*arguments, "--strength", "2")[0] == 130
    limit[0] = 9
    assert transcribe(*arguments, "--batch-size", "2")[0] == 0
    assert heard == ["a.wav", "a.wav", "b.wav"]
    assert Path("out.txt").read_text() == f"data/a.wav\tthe Grafana dashboards\ndata/b.wav\t{WRONG[1]}\n"


def test_a_run_does_not_resume_with_the_rows_of_another_model(transcribe, toy):
    write_rows("in.jsonl", [{"audio_filepath": "data/a.wav"}, {"audio_filepath": "x" * 5000}])
    shutil.copy(toy("nemo/hybrid"), "own.nemo")
    arguments = ["--manifest", "in.jsonl", "--output", "out.txt", "--model", "own.nemo"]
    journal = Path("out.txt.partial")
    for _ in range(2):
        status, _, errors = transcribe(*arguments)
        assert (status, "line 2" in errors, len(journal.read_text().splitlines())) == (1, True, 1)
    os.utime("own.nemo", (0, 0))
    transcribe(*arguments)
    assert len(journal.read_text().splitlines()) == 2
    assert Path("out.txt").read_text() == "the Grafana dashboards\n"


def test_a_glob_after_output_does_not_replace_its_first_recording(transcribe):
    before = Path("data/a.wav").read_bytes()
    status, _, errors = transcribe("--output", "data/a.wav", "data/b.wav")
    assert (status, "may be audio" in errors, Path("data/a.wav").read_bytes()) == (1, True, before)


def test_a_folder_gets_a_file_for_each_recording_and_only_what_is_new_is_done_again(transcribe):
    Path("data/in").mkdir()
    odd = "in/Recording at 9.41\u202fAM\u3000会議"
    for name in (f"{odd}.MP3", "a.flac", "._a.wav", "notes.txt"):
        shutil.copy("data/b.wav", f"data/{name}")
    assert transcribe("data", "--output-dir", "out") == (0, "", "")
    written = {str(path.relative_to("out")): path.read_text() for path in Path("out").rglob("*.txt")}
    other = dict.fromkeys([f"{odd}.txt", "a.flac.txt", "b.txt"], f"{WRONG[1]}\n")
    assert written == {"a.wav.txt": "the Grafana dashboards\n", **other}

    Path("out/b.txt").write_text("Corrected by hand\n")
    Path("out/a.flac.txt").unlink()
    before = Path("out/a.wav.txt").stat().st_mtime_ns
    assert transcribe("data", "--output-dir", "out") == (0, "", "")
    assert (Path("out/a.flac.txt").exists(), Path("out/a.wav.txt").stat().st_mtime_ns) == (True, before)

    status, _, errors = transcribe("data", "--output-dir", "out", "--strength", "0")
    assert (status, "b.txt was edited" in errors, Path("out/b.txt").read_text()) == (1, True, "Corrected by hand\n")
    assert Path("out/a.wav.txt").read_text() == f"{WRONG[0]}\n"


def test_a_rows_id_cannot_lead_out_of_the_output_folder(transcribe):
    write_rows("in.jsonl", [{"audio_filepath": "data/a.wav", "id": "../terms"}, {"audio_filepath": "data/b.wav"}])
    assert transcribe("--manifest", "in.jsonl", "--output-dir", "out", "--format", "srt")[0] == 0
    assert sorted(path.name for path in Path("out").glob("*.srt")) == ["_._terms.srt", "b.srt"]


def test_the_sides_of_a_call_are_kept_apart(transcribe):
    sides = np.zeros((4 * 16000 + len(CLIPS[0]), 2), np.float32)
    sides[: len(CLIPS[1]), 1], sides[4 * 16000 :, 0] = CLIPS[1], CLIPS[0]
    soundfile.write("call.wav", sides, 16000)
    status, text, _ = transcribe("call.wav", "data/b.wav", "--channels", "separate")
    lines = [line.split() for line in text.splitlines()]
    assert [line[:3] for line in lines] == [
        ["call.wav", "[1]", "to"],
        ["call.wav", "[0]", "the"],
        ["data/b.wav", *WRONG[1].split()],
    ]
    assert (status, "Grafana" in lines[1]) == (0, True)
    rows = transcribe("call.wav", "--channels", "separate", "--format", "jsonl")[1].splitlines()
    assert [(row["channel"], row["words"][0]["start"] > 3) for row in map(json.loads, rows)] == [(0, True), (1, False)]


def test_subtitles_and_json(transcribe):
    assert transcribe("data/a.wav", "--format", "vtt")[1].splitlines()[::4] == ["WEBVTT", "the Grafana dashboards"]
    assert json.loads(transcribe("data/a.wav", "--format", "jsonl")[1])["matches"][0]["phrase"] == "Grafana"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.wav"], "gone.wav: no such file"),
        (["terms.txt"], "terms.txt: cannot be read as audio"),
        (["data/a.wav", "--phrases", "gone.txt"], "gone.txt: No such file"),
        (["data/a.wav", "--output", "data/../terms.txt"], "also an input"),
        (["data/a.wav", "--output", "data/a.wav"], "also an input"),
        (["data/a.wav", "--model", "gone.nemo"], "gone.nemo: no such file"),
        (["data/a.wav", "--model", "data"], "holds no .nemo file"),
        (["data/a.wav", "--model", "not a model"], 'unknown model "not a model"'),
        (["data/a.wav", "--set", "verfy=false"], 'did you mean "verify"'),
        (["data", "--format", "srt"], "give --output-dir"),
        (["data", "--output-dir", "terms.txt"], "is a file"),
        ([], "either audio files or --manifest"),
    ],
)
def test_bad_input_gets_one_line(transcribe, arguments, cause):
    status, output, errors = transcribe(*arguments)
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert cause in errors


def test_a_missing_extra_is_named(transcribe, monkeypatch):
    monkeypatch.setitem(sys.modules, "nemo", None)
    assert "pip install 'earmark[nemo]'" in transcribe("data/a.wav")[2]


@pytest.mark.parametrize(
    ("extra", "minor", "advice"),
    [
        ("nemo", 15, " on Python 3.10 to 3.14"),
        ("espnet", 14, " on Python 3.12 to 3.13"),
        ("nemo", 14, ""),
        ("llm", 15, ""),
    ],
)
def test_a_missing_extra_names_its_pythons_if_this_is_none_of_them(monkeypatch, extra, minor, advice):
    monkeypatch.setattr(discovery, "sys", SimpleNamespace(version_info=SimpleNamespace(minor=minor)))
    with pytest.raises(EarmarkError) as raised:
        discovery.require_extra(extra, ["not_installed"])
    assert str(raised.value).endswith(f"'earmark[{extra}]'{advice}")


def test_help_imports_nothing_slow():
    code = "import sys, earmark.cli.main; print({'torch', 'numba', 'nemo', 'espnet2', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_workers_share_a_manifest_and_keep_its_order(transcribe):
    rows = [{"audio_filepath": name} for name in ["a.wav", "gone.wav", "data/b.wav", "b.wav", "a.wav"]]
    write_rows("data/in.jsonl", rows)  # one path starts in the working directory
    status, _, errors = transcribe("--manifest", "data/in.jsonl", "--output", "out.jsonl", "--workers", "2")
    assert (status, "line 2: " in errors) == (1, True)
    right = "the Grafana dashboards"
    assert [row["pred_text"] for row in read_rows("out.jsonl")] == [right, WRONG[1], WRONG[1], right]
    assert len(Path("out.jsonl.partial").read_text().splitlines()) == 4
