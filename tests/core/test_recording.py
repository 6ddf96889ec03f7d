"""What the rest of a recording says of a candidate."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.search.correction.recording import NOTHING, Mention, Support, hear


def contexts(*drafts):
    """Of the mentions of the first draft."""
    heard = [hear(["word"] * 10, mentions) for mentions in drafts]
    return list(Support(NOTHING.joined(heard)).contexts(drafts[0], heard[0]))


def test_a_place_never_supports_itself():
    same_place = [Mention(0, 2, "Grafana", "gra vana", 0.9), Mention(1, 2, "Grafana", "vana", 0.2)]
    for context in contexts([*same_place, Mention(1, 3, "Havana", "vana a", 0.4)]):
        assert context[1:7] == pytest.approx([0] * 6)


def test_other_spellings_support_a_phrase_and_the_same_one_only_repeats():
    cloud = Mention(0, 1, "Claude", "cloud", 0.3)
    (repeated,) = contexts([cloud], *[[cloud]] * 9)
    assert (repeated.heard_elsewhere, repeated.repeats) == (0, pytest.approx(math.log(10)))
    (varied,) = contexts([cloud], [cloud._replace(spelling="clawed", chance=0.8)], [cloud._replace(spelling=None)])
    assert (varied.heard_elsewhere, varied.drafted_elsewhere) == pytest.approx((math.log1p(0.8**3), math.log1p(0.3**3)))
    assert varied.other_phrases == pytest.approx(0)
    (outvoted,) = contexts([cloud], *[[cloud._replace(chance=0.03)]] * 9)
    assert outvoted.agreement == pytest.approx(math.log(0.19))


mentions = st.builds(
    lambda first, length, *rest: Mention(first, first + length, *rest),
    st.integers(0, 7),
    st.integers(1, 3),
    st.sampled_from("ABC"),
    st.sampled_from([None, "x", "y"]),
    st.floats(0.01, 1),
)


@given(st.lists(mentions, min_size=1, max_size=6), st.lists(st.lists(mentions, max_size=4), max_size=4))
def test_the_order_of_the_other_drafts_changes_nothing(own, others):
    assert contexts(own, *others) == contexts(own, *reversed(others))
