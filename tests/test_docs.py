"""Runs the Python examples of the docs."""

import re
import shutil

import pytest

import earmark
from conftest import TESTS, WAV2VEC2
from toys import EXAMPLES


@pytest.mark.parametrize("page", ["README.md", "docs/lists.md", "docs/nemo.md", "docs/espnet.md", "docs/prompts.md"])
def test_the_examples_run_and_get_a_name_right(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", (TESTS.parent / page).read_text("utf-8"), re.DOTALL))
    # NVIDIA's checkpoint is too large a download for a test.
    exec(re.sub(r'ASRModel.from_pretrained\(".*?"\)', f'earmark_nemo.from_huggingface("{WAV2VEC2}")', code), {})
    assert "Kubernetes" in capsys.readouterr().out


def test_a_german_list_on_multilingual_whisper():
    recognizer = earmark.load("openai/whisper-base", language="de")
    plain, biased = (
        recognizer.transcribe(EXAMPLES / "anruf.flac", phrases).text for phrases in (None, EXAMPLES / "namen.txt")
    )
    page = (TESTS.parent / "docs/lists.md").read_text("utf-8")
    assert f"\n{plain}\n" in page
    assert f"\n{biased}\n" in page
    assert "Przybylski" in biased
