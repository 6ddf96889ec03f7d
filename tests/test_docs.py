"""Runs every example of the docs, in a folder that has what their readers have."""

import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from importlib.metadata import metadata
from pathlib import Path

import pytest
import yaml
from hydra.utils import instantiate
from omegaconf import open_dict

import earmark_nemo
from benchmarks.serving import serving
from conftest import TESTS, WAV2VEC2, WHISPER
from downloads import write_downloads
from earmark.adapters.baleen import Settings
from earmark.audio import write_audio
from earmark.cli.main import main
from earmark.integration.block import read_block
from earmark_espnet.adapters import DECODERS
from earmark_espnet.whisper import WhisperDecoder
from scripts import api_reference
from toys import CLIPS, EXAMPLES

ROOT = TESTS.parent
PAGES = sorted(str(page.relative_to(ROOT)) for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# What is too large for a test, and what takes its place.
SMALLER = {
    'ASRModel.from_pretrained("nvidia/parakeet-tdt_ctc-110m")': f'earmark_nemo.from_huggingface("{WAV2VEC2}")',
    "Qwen/Qwen3-ASR-1.7B-hf": "qwen",
    "--hours 100": "--hours 0.0001 --voices en_US-john-medium",
}
# NVIDIA's script and ESPnet's recipe come with their repositories. These make the same calls.
TRANSCRIBE_SPEECH = """
import glob
from dataclasses import dataclass
from nemo.collections.asr.models import ASRModel
from nemo.core.config import hydra_runner

@dataclass
class TranscriptionConfig:
    model_path: str = ""
    audio_dir: str = ""
    audio_type: str = "wav"

@hydra_runner(config_name="TranscriptionConfig", schema=TranscriptionConfig)
def main(cfg):
    files = glob.glob(f"{cfg.audio_dir}/**/*.{cfg.audio_type}", recursive=True)
    print(ASRModel.restore_from(cfg.model_path).transcribe(files)[0].text)

main()
"""
ASR_SH = """#!/bin/sh
$2 -m espnet2.bin.asr_inference --asr_train_config espnet/config.yaml --asr_model_file espnet/valid.acc.best.pth \
    --data_path_and_name_and_type wav.scp,speech,sound --output_dir decoded --num_workers 0 && cat decoded/*/text
"""


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    texts = [text for language, text in found if language in languages]
    for large, small in SMALLER.items():
        texts = [text.replace(large, small) for text in texts]
    return texts


def pages_with(*languages, without=()):
    return [page for page in PAGES if blocks(page, *languages) and page not in without]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, toy):
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(EXAMPLES, folder / "examples")
    for name, kind in {"model.nemo": "nemo/hybrid", "espnet": "espnet/attention", "qwen": "llm/qwen3_asr"}.items():
        (folder / name).symlink_to(toy(kind))
    (folder / "transcribe_speech.py").write_text(TRANSCRIBE_SPEECH)
    (folder / "asr.sh").write_text(ASR_SH)
    (folder / "asr.sh").chmod(0o755)
    write_audio(folder / "clip.wav", CLIPS[1], 16000)
    (folder / "wav.scp").write_text("clip clip.wav\n")
    (folder / "articles").mkdir()
    for name in ("Maria", "Henrik", "Amara"):
        (folder / f"articles/{name}.txt").write_text(f"{name} moved to Lisbon last year.\n" * 100)
    write_downloads(folder)
    write_untrained_adapters(folder)
    return folder


def write_untrained_adapters(folder):
    encoder = {"d_model": 32, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32}
    whisper = WhisperDecoder(51864, 384, WHISPER)
    for method, settings in {"context-attention": {"phrase_encoder": encoder}, "lookahead": {}}.items():
        DECODERS[method].around(whisper, settings).save(folder / "exp" / method / "adapter")
    model = earmark_nemo.restore_from(folder / "model.nemo")
    with open_dict(model.cfg):
        model.cfg.biasing = {"baleen": {"text_model": "pieces", "size": 32}}
    earmark_nemo.attach(model).injection.save(folder / "exp/baleen/adapter")


@pytest.fixture(autouse=True)
def within_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")


@cache
def run(*words):
    """A command that stands on several pages runs once."""
    match words:
        case ["earmark", *arguments]:
            assert main(arguments) == 0
        case ["make", *arguments]:  # these take from minutes to hours
            subprocess.run(["make", "--dry-run", "--directory", ROOT, *arguments], check=True, capture_output=True)
        case ["pip", "install", requirement]:  # `make test-install` installs them
            extras = re.search(r"\[(.*)\]", requirement)[1].split(",")
            assert set(extras) <= set(metadata("earmark").get_all("Provides-Extra"))
        case _:
            subprocess.run(words, check=True)


@pytest.mark.parametrize("page", pages_with("sh", without=["docs/server.md"]))
def test_the_shell_examples_run(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if words := shlex.split(line, comments=True):
            run(*words)


@pytest.mark.parametrize("page", pages_with("console"))
def test_a_command_prints_what_the_page_shows(page, capsys):
    for command, shown in re.findall(r"^\$ (.*)\n([^$]*)", "".join(blocks(page, "console")), re.MULTILINE):
        run(*shlex.split(command))
        assert capsys.readouterr().out == shown


@pytest.mark.parametrize("page", pages_with("python", without=["docs/server.md", "docs/backends.md"]))
def test_the_python_examples_run_and_get_a_name_right(page, capsys):
    """That of a back end is installed by test_backends.py."""
    exec("\n".join(blocks(page, "python")), {})
    assert "Kubernetes" in capsys.readouterr().out


def test_the_servers_example_answers_its_client(capsys):
    (command,), (client,) = blocks("docs/server.md", "sh"), blocks("docs/server.md", "python")
    with serving(shlex.split(command)) as (address, _):
        exec(client.replace("http://127.0.0.1:8000/v1", address), {})
    assert "Kubernetes" in capsys.readouterr().out


@pytest.mark.parametrize("page", pages_with("yaml"))
def test_the_config_examples_are_read(page):
    for text in blocks(page, "yaml"):
        config = yaml.safe_load(text.replace("${exp_dir}", "espnet").replace(".ave.", ".best."))
        config = config.get("model", config)
        if "_target_" in config:
            assert "Kubernetes" in instantiate(config, _convert_="all")(CLIPS[1])[0][0]
        elif "baleen" in config["biasing"]:
            assert Settings(**config["biasing"]["baleen"]) == Settings()
        else:
            assert "Kubernetes" in read_block(config["biasing"])[0].texts


def test_no_example_is_of_a_kind_that_nothing_runs():
    known = ["sh", "console", "python", "yaml", "toml", "text", "mermaid"]
    for page in PAGES:
        assert 2 * len(blocks(page, *known)) == (ROOT / page).read_text("utf-8").count("```"), page


def test_the_readmes_sentence_is_what_the_model_writes(recognizer):
    transcript = recognizer(WAV2VEC2).transcribe(EXAMPLES / "call.flac", EXAMPLES / "terms.txt")
    before, after = re.findall(r"^> … (.*)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    assert transcript.draft.endswith(before)
    assert transcript.text.endswith(after.replace("**", ""))


def test_the_api_reference_is_up_to_date():
    assert api_reference.PAGE.read_text("utf-8") == api_reference.page(), "run scripts/api_reference.py"


def test_every_link_between_pages_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}

    for page in (ROOT / name for name in PAGES):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {name}#{anchor}"
