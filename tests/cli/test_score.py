import json
from pathlib import Path

import pytest

from conftest import write_rows


@pytest.fixture
def score(earmark_cli):
    listed = {"phrases": ["Oslo", "Lima", "Quito"]}
    write_rows(
        "ref.jsonl",
        [
            {"id": 1, "text": "to oslo", "keywords": ["oslo"], **listed},
            {"id": 2, "text": "lima is quiet", "keywords": ["lima"], **listed},
        ],
    )
    write_rows("out.jsonl", [{"id": 2, "pred_text": "Lemur is Quito."}, {"id": 1, "pred_text": "To Oslo!"}])
    write_rows("plain.jsonl", [{"id": 1, "pred_text": "to also"}, {"id": 2, "pred_text": "lemur is quiet"}])
    return lambda *arguments: earmark_cli("score", "ref.jsonl", *arguments)


def test_figures_and_the_phrases_that_changed(score):
    report = json.loads(score("out.jsonl", "--baseline", "plain.jsonl", "--json")[1])
    assert [report[key] for key in ("wer", "uwer", "bwer", "kmr", "false_accepts")] == pytest.approx(
        [40, 100 / 3, 50, 50, 1]
    )
    assert report["phrases"] == {
        "gained": {"oslo": 1},
        "lost": {},
        "still_missed": {"lima": 1},
        "falsely_accepted": {"quito": 1},
    }
    assert [report[key] for key in ("fixed", "broken", "precision", "recall", "f")] == [1, 1, 50, 50, 50]
    shown = score("out.jsonl", "--baseline", "plain.jsonl")[1]
    assert "Gained (1): oslo" in shown
    assert "1 words fixed, 1 broken" in shown


def test_rows_without_keywords_get_the_listed_phrases_that_they_hold(score):
    write_rows("ref.jsonl", [{"id": 1, "text": "to oslo"}, {"id": 2, "text": "lima is quiet"}])
    Path("terms.txt").write_text("Oslo\nLima\nQuito\n")
    report = json.loads(score("out.jsonl", "--phrases", "terms.txt", "--json")[1])
    assert [report[key] for key in ("keywords", "bwer", "false_accepts")] == [2, 50, 1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"id": 1, "pred_text": ""}], "line 2"),
        ([{"id": 1, "pred_text": ""}] * 2, "same id"),
        ([{"id": 1}, {"id": 2}], "pred_text"),
        ([], "no rows"),
    ],
)
def test_rows_that_do_not_pair_up_are_an_error(score, rows, cause):
    write_rows("bad.jsonl", rows)
    status, _, errors = score("bad.jsonl")
    assert status == 1
    assert cause in errors
