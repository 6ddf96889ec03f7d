"""Runs the Python examples of the docs."""

import re
import shutil

import pytest

import earmark
from conftest import TESTS, WAV2VEC2
from scripts import api_reference
from toys import EXAMPLES


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/{name}.md" for name in ("guide", "lists", "nemo", "espnet", "prompts"))]
)
def test_the_examples_run_and_get_a_name_right(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", (TESTS.parent / page).read_text("utf-8"), re.DOTALL))
    # NVIDIA's checkpoint is too large a download for a test.
    exec(re.sub(r'ASRModel.from_pretrained\(".*?"\)', f'earmark_nemo.from_huggingface("{WAV2VEC2}")', code), {})
    assert "Kubernetes" in capsys.readouterr().out


def test_the_readmes_sentence_is_what_the_model_writes(recognizer):
    transcript = recognizer(WAV2VEC2).transcribe(EXAMPLES / "call.flac", EXAMPLES / "terms.txt")
    before, after = re.findall(r"^> … (.*)", (TESTS.parent / "README.md").read_text("utf-8"), re.MULTILINE)
    assert transcript.draft.endswith(before)
    assert transcript.text.endswith(after.replace("**", ""))


def test_the_api_reference_is_up_to_date():
    assert api_reference.PAGE.read_text("utf-8") == api_reference.page(), "run scripts/api_reference.py"


def test_every_link_between_pages_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}

    for page in [*TESTS.parent.glob("*.md"), *TESTS.parent.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {name}#{anchor}"


def test_a_german_list_on_multilingual_whisper():
    recognizer = earmark.load("openai/whisper-base", language="de")
    plain, biased = (
        recognizer.transcribe(EXAMPLES / "anruf.flac", phrases).text for phrases in (None, EXAMPLES / "namen.txt")
    )
    page = (TESTS.parent / "docs/lists.md").read_text("utf-8")
    assert f"\n{plain}\n" in page
    assert f"\n{biased}\n" in page
    assert "Przybylski" in biased
