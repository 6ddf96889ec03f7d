"""Installs earmark as users do, outside the checkout. `make test-install` runs this, and `make test` does not."""

import json
import shutil
import subprocess
import sys

import openai
import pytest

from benchmarks.serving import serving
from conftest import TESTS, WAV2VEC2, WHISPER

ROOT = TESTS.parent
UV = ROOT / ".tools/bin/uv"


def wheel(folder):
    subprocess.run([UV, "build", "--wheel", "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl")).as_uri()


def git_url(_):
    """It has only what is committed."""
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize(("source", "extra", "model"), [(wheel, "nemo", WAV2VEC2), (git_url, "espnet", WHISPER)])
def test_an_install_transcribes_and_serves(source, extra, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("call.flac", "terms.txt"):
        shutil.copy(ROOT / "examples" / name, name)
    subprocess.run([UV, "venv", "--python", sys.executable, "venv"], check=True)
    requirement = f"earmark[{extra},server] @ {source(tmp_path)}"
    subprocess.run([UV, "pip", "install", "--python", "venv/bin/python", requirement], check=True)
    earmark, arguments = tmp_path / "venv/bin/earmark", ["--model", model, "--phrases", "terms.txt"]

    row = json.loads(subprocess.check_output([earmark, "transcribe", "call.flac", *arguments, "--format", "jsonl"]))
    assert "Kubernetes" in row["pred_text"]
    assert row["pred_text"] != row["draft_text"]
    with serving([earmark, "serve", *arguments]) as (address, _):
        client = openai.OpenAI(base_url=address, api_key="none", max_retries=0)
        assert client.audio.transcriptions.create(file=tmp_path / "call.flac", model="any").text == row["pred_text"]
