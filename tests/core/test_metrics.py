import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import EarmarkError
from earmark.evaluation.distractors import ListBuilder
from earmark.evaluation.intervals import interval
from earmark.evaluation.metrics import PhraseSet, tally

sentences = st.lists(st.sampled_from(["a", "b", "c", "d"]), max_size=8).map(" ".join)


def test_errors_are_split_between_keywords_and_other_words():
    counts = tally(
        "we met anna lee in oslo today",
        "We meet Anna Lea in Oslo, today Oslo",
        ["Anna Lee", "oslo"],
        [PhraseSet(["lea"])],
    )
    assert counts.figures() == pytest.approx(
        {
            "wer": 300 / 7,
            "uwer": 25,
            "bwer": 200 / 3,
            "kmr": 50,
            "cer": 700 / 29,
            "precision": 50,
            "recall": 50,
            "f": 50,
            "false_accepts": 1,
            "keywords": 2,
            "words": 7,
        }
    )


def test_a_word_of_a_longer_keyword_counts_only_within_it():
    assert tally("new shoes in new york", "old shoes in new york", ["New York"]).figures()["bwer"] == 0


@given(sentences, sentences)
def test_the_two_kinds_of_errors_add_up(text, prediction):
    split, whole = tally(text, prediction, ["a", "b c"]), tally(text, prediction, [])
    assert (split.errors, split.words) == (whole.errors, len(text.split()))
    assert (split.errors == 0) == (text == prediction)


def test_a_paired_interval_sees_a_gain_that_separate_ones_hide():
    before = [tally("a b c d e f", " ".join("abcdef"[: i % 6]), []) for i in range(30)]
    after = [tally("a b c d e f", " ".join("abcdef"[: i % 6 + 1]), []) for i in range(30)]
    assert interval(after, "wer")[1] > interval(before, "wer")[0]
    assert interval(after, "wer", before) == pytest.approx((-100 / 6, -100 / 6))


def test_lists_are_seeded_nested_and_free_of_spoken_distractors():
    pool = [f"w{i}" for i in range(50)]
    short, long = (ListBuilder(pool[::step]).build("w1 w2 oslo", ["oslo"], count) for step, count in [(1, 5), (-1, 48)])
    assert set(short) < set(long) == {"oslo", *pool} - {"w1", "w2"}
    assert ListBuilder(pool, seed=1).build("w1 w2 oslo", ["oslo"], 5) != short
    with pytest.raises(EarmarkError, match="48"):
        ListBuilder(pool).build("w1 w2", [], 49)
