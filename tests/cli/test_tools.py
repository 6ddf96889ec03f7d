"""The commands that show, tune, filter, compare and export."""

import json
import re
from pathlib import Path

import pytest

from conftest import WAV2VEC2, WHISPER, read_rows, write_rows
from earmark.audio import write_audio
from earmark.evaluation import comparison
from toys import CLIPS, EXAMPLES, NAMES, RIGHT


@pytest.fixture
def model(earmark_cli, toy):
    for name, clip in zip("ab", CLIPS, strict=True):
        write_audio(Path(f"{name}.wav"), clip, 16000)
    Path("terms.txt").write_text("\n".join([*NAMES, "Ljubljana"]))
    write_rows(
        "in.jsonl", [{"audio_filepath": f"{name}.wav", "text": text} for name, text in zip("ab", RIGHT, strict=True)]
    )
    return toy("nemo/hybrid")


def test_phrases_shows_forms_rewards_and_what_cannot_be_spelled(earmark_cli, model):
    Path("terms.csv").write_text("phrase,weight,sounds_like\nGPT-4,2,gypsy four\nthe,,\n東京,,\n", "utf-8")
    status, output, errors = earmark_cli("phrases", "terms.csv", "--json", "--model", model)
    first, second, third = json.loads(output)
    assert (status, first["phrase"], first["weight"], first["sounds_like"]) == (0, "GPT-4", 2, ["gypsy four"])
    assert "G P T four" in first["spoken_forms"]
    assert first["reward"] > 3 > second["reward"]
    assert (first["spellable"], third["spellable"]) == (True, False)
    assert "cannot spell 1 of 3" in errors
    assert "gypsy four | GPT four" in earmark_cli("phrases", "terms.csv")[1]


@pytest.mark.parametrize("name", [WAV2VEC2, WHISPER])
def test_explain_names_remedies_that_work(earmark_cli, recognizer, name):
    Path("terms.txt").write_text("\n".join(["Kubernetes", "Plaits", *(f"z{i:x}q" for i in range(200))]))
    output = earmark_cli(
        "explain", EXAMPLES / "call.flac", "--model", name, "--phrases", "terms.txt", "--expect", "plaits"
    )[1]
    assert re.search(r"4\.\d\d s .*Kubernetes", output)
    assert re.search(
        r'Plaits came closest at \d\.\d\d s, where the model heard "(?i:please|flies)[^"]*", and lost by \d', output
    )
    heard = re.search(r'sounds_like "(.+)" would have won', output)[1]
    assert (
        "Plaits"
        in recognizer(name).transcribe(EXAMPLES / "call.flac", [{"phrase": "Plaits", "sounds_like": [heard]}]).text
    )


@pytest.mark.parametrize(
    ("listed", "arguments", "line"),
    [
        ("Grafana", [], r'0\.\d+ s  "gravana" -> Grafana  \(confidence 0\.\d+\)'),
        ("Gravana", [], r'"gravana" -> Gravana  \(respelled\)'),
        ("dashboards", [], "dashboards, right without the list"),
        ("Grafana\nGrafanna", ["--expect", "Grafanna", "--strength", "2"], 'heard "gravana", and lost to Grafana.'),
        ("Gravana\nGrovanna", ["--expect", "Grovanna"], 'heard "gravana", and lost (to Gravana|by \\d)'),
        ("Zzyzx " * 30, ["--expect", "Zzyzx " * 30], "which sounds too unlike it."),
        ("The", ["--expect", "The"], 'heard "the", which is an everyday word'),
        ("東京", ["--expect", "東京"], "the model has no letters for it."),
        ("Grafana", ["--expect", "Grafana", "--strength", "0"], "the strength is 0."),
    ],
)
def test_explain_shows_each_change_and_the_one_reason_for_a_miss(earmark_cli, model, listed, arguments, line):
    Path("terms.txt").write_text(listed, "utf-8")
    assert re.search(line, earmark_cli("explain", "a.wav", "--model", model, "--phrases", "terms.txt", *arguments)[1])


def test_explain_finds_the_weight_that_wins(earmark_cli, model):
    Path("terms.csv").write_text("phrase,weight\nGrafana,0.000001\n")
    arguments = ["a.wav", "--model", model, "--phrases", "terms.csv"]
    weight = re.search(r"A weight of (\S+) would", earmark_cli("explain", *arguments, "--expect", "Grafana")[1])[1]
    Path("terms.csv").write_text(f"phrase,weight\nGrafana,{weight}\n")
    assert "Grafana" in earmark_cli("transcribe", *arguments)[1]


def test_tune_recommends_a_strength(earmark_cli, model):
    arguments = [
        "tune",
        "--manifest",
        "in.jsonl",
        "--model",
        model,
        "--phrases",
        "terms.txt",
        "--strengths",
        "0.01",
        "1",
        "2",
    ]
    report = json.loads(earmark_cli(*arguments, "--json")[1])
    assert [result["bwer"] for result in report["results"]] == [100, 100, 0, 0]
    assert report["recommended"] == 1


def test_shortlist_rewrites_each_rows_list(earmark_cli, model):
    write_rows(
        "in.jsonl", [{**row, "keywords": [name]} for row, name in zip(read_rows("in.jsonl"), NAMES, strict=True)]
    )
    Path("other").mkdir()
    _, _, errors = earmark_cli(
        "shortlist", "--manifest", "in.jsonl", "--output", "other/out.jsonl", "--model", model, "--phrases", "terms.txt"
    )
    assert [row["phrases"] for row in read_rows("other/out.jsonl")] == [[name] for name in NAMES]
    assert "recall 100.0%, precision 100.0%, 1.0 phrases" in errors
    assert earmark_cli("transcribe", "--manifest", "other/out.jsonl", "--model", model)[0] == 0


def test_compare_derives_keywords_escapes_text_and_resumes(earmark_cli, model, monkeypatch):
    write_rows("in.jsonl", [{**row, "text": row["text"] + " <b>"} for row in read_rows("in.jsonl")])
    systems = ["--system", f"<i>|on: --model {model}", "--system", f"off: --model {model} --strength 0"]
    arguments = [
        "compare",
        "--manifest",
        "in.jsonl",
        "--output",
        "out",
        *systems,
        "--distractors",
        "1",
        "--prompt-order",
    ]
    assert earmark_cli(*arguments)[0] == 0
    table, page = Path("out/table.md").read_text(), Path("out/report.html").read_text()
    cells = [line.split(" | ") for line in table.splitlines()[2:]]
    assert [row[0] for row in cells] == ["| no", "| no", "| yes", "| yes", "| yes, first", "| yes, last"]
    assert float(cells[3][2].split()[0]) < float(cells[3][3].split()[0]) == float(cells[0][2].split()[0])
    assert r"\<i\>\|on" in table
    assert "<svg" in page
    assert "2 got better" in page
    assert not re.search(r"<[bi]>|<script|src=", page)

    monkeypatch.setattr(comparison, "run_job", None)
    assert earmark_cli(*arguments)[0] == 0
    assert Path("out/table.md").read_text() == table


def test_compare_takes_the_users_own_list_with_its_details(earmark_cli, model):
    Path("own.csv").write_text("phrase,replaces\nGrafana,\nZzyzx,the\n")
    arguments = ["compare", "--manifest", "in.jsonl", "--system", model, "--output", "out", "--phrases", "own.csv"]
    assert earmark_cli(*arguments)[0] == 0
    plain, given = (line.split(" | ") for line in Path("out/table.md").read_text().splitlines()[2:])
    assert (plain[0], given[0]) == ("| no", "| your list")
    fixed, broken = map(int, re.search(r"\((\d+), (\d+)\)", given[2]).groups())
    assert fixed > 0
    assert broken == sum(row["text"].lower().split().count("the") for row in read_rows("in.jsonl")) > 0
    assert "with your list" in Path("out/report.html").read_text()


def test_compare_spreads_over_workers(earmark_cli, model):
    arguments = ["compare", "--manifest", "in.jsonl", "--system", model, "--distractors", "1"]
    assert (
        earmark_cli(*arguments, "--output", "spread", "--workers", "2")[1]
        == earmark_cli(*arguments, "--output", "alone")[1]
        != ""
    )


def test_compare_says_which_lists_do_not_fit_a_prompt(earmark_cli, model):
    Path("pool.txt").write_text("\n".join(f"zq{i}" for i in range(200)))
    system = f"prompt: --model {WHISPER} --beam 1 --strength 0 --set prompt=true"
    output = earmark_cli(
        "compare",
        "--manifest",
        "in.jsonl",
        "--output",
        "out",
        "--system",
        system,
        "--pool",
        "pool.txt",
        "--distractors",
        "200",
    )[1]
    assert output.count("does not fit") == 2


def test_export_writes_an_acceptor_with_its_symbols(earmark_cli, model):
    assert earmark_cli("export", "--model", model, "--phrases", "terms.txt", "--output", "terms.fst")[0] == 0
    labels = dict(line.split() for line in Path("terms.syms").read_text().splitlines())
    lines = [line.split() for line in Path("terms.fst").read_text().splitlines()]
    arcs, finals = (
        {(line[0], line[2]): line for line in lines if len(line) == 4},
        dict(line for line in lines if len(line) == 2),
    )

    def cost(text):
        state, total = "0", 0.0
        for letter in text:
            _, state, _, weight = arcs[state, labels[letter]]
            total += float(weight)
        return total + float(finals[state])

    assert cost("▁grafana") < -5
    assert cost("▁grafan") == pytest.approx(0, abs=1e-4)
