import hashlib
import importlib
import json
from functools import cache
from pathlib import Path

import hypothesis
import pytest
from filelock import FileLock

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
hypothesis.settings.load_profile("seeded")

TESTS = Path(__file__).parent
WAV2VEC2, WHISPER = "facebook/wav2vec2-base-960h", "openai/whisper-tiny.en"


@pytest.fixture(scope="session")
def toy(pytestconfig):
    """The path of a toy model by name. It is trained once, and kept until its recipe changes."""

    def path(name):
        import torch

        toolkit, kind = name.split("/")
        sources = ["toys/__init__.py", f"toys/{toolkit}_toys.py", "../benchmarks/stock.py"]
        recipe = hashlib.sha256(b"".join((TESTS / source).read_bytes() for source in sources)).hexdigest()[:12]
        folder = pytestconfig.cache.mkdir(f"{toolkit}-{recipe}") / kind
        saved = folder / {"nemo": "model.nemo", "espnet": "valid.acc.best.pth", "llm": "config.json"}[toolkit]
        folder.mkdir(exist_ok=True)
        with FileLock(folder / "lock"):  # the tests run in two processes
            if not saved.exists():
                torch.manual_seed(0)
                model = getattr(importlib.import_module(f"toys.{toolkit}_toys"), kind)(folder)
                if model:
                    model.save_to(str(saved))
        return saved if toolkit == "nemo" else folder

    return path


@pytest.fixture(scope="session")
def recognizer():
    """`earmark.load` of a real model, shared by the tests."""
    import earmark

    return cache(earmark.load)


@pytest.fixture
def earmark_cli(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder. Returns its status, its output and its errors."""
    from earmark.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        return main([*map(str, arguments)]), *capsys.readouterr()

    return run


def undo(transcript):
    """Its text with each match put back as the draft had it. It also takes NeMo's hypotheses."""
    text = transcript.text
    for match in reversed(transcript.matches):
        start, end = match.span
        assert text[start:end] == match.text
        text = text[:start] + match.replaced + text[end:]
    return text


def write_rows(path, rows):
    Path(path).write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows))


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]
