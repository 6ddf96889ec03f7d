"""A back end of another package's."""

import re
import sys

import pytest

import earmark
from conftest import TESTS
from earmark.errors import EarmarkWarning
from toys import CLIPS, WRONG


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a distribution of one module, which is an entry point of earmark's group."""

    def run(code):
        (tmp_path / "my_asr.py").write_text(code)
        (info := tmp_path / "my_asr-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-asr\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[earmark.backends]\nmine = my_asr\n")
        monkeypatch.syspath_prepend(tmp_path)

    yield run
    sys.modules.pop("my_asr", None)


def test_the_manuals_back_end_loads_and_is_corrected(install):
    install(re.search(r"```python\n(.*?)```", (TESTS.parent / "docs/backends.md").read_text("utf-8"), re.DOTALL)[1])
    transcript = earmark.load("mine:facebook/wav2vec2-base-960h").transcribe(CLIPS[0], ["Grafana"])
    assert "Grafana" in transcript.text
    assert "grafana" not in transcript.draft.lower()


def test_a_broken_back_end_is_named_and_the_others_still_load(install, toy):
    install("raise ImportError('no such library')")
    with pytest.warns(EarmarkWarning, match='"mine" cannot be imported: no such library'):
        assert earmark.load(toy("nemo/hybrid"), verbose=True).transcribe(CLIPS[0]).text == WRONG[0]
