"""The context graph against plain string matching."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from earmark import Options, Phrase, PhraseList
from earmark.search.fusion import graph, payable, potentials
from earmark.search.fusion.graph import ContextGraph
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.vocabulary import Vocabulary

TOKENS = ["▁", "x", "q", "z", "X", "▁x", "▁q", "▁zq", "qx", "xz", "-", ",", "'s", "z.", "▁Xq"]
VOCABULARY = Vocabulary(TOKENS)
word = st.text("xqz", min_size=2, max_size=3)
lists = st.lists(st.lists(word, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=6)
sequences = st.lists(st.integers(0, len(TOKENS) - 1), max_size=14)


def build(*phrase_lists, vocabulary=VOCABULARY, **options):
    return ContextGraph([Index.of(PhraseList(each), "en") for each in phrase_lists], vocabulary, Options(**options))


def earnings(scorer, tokens, row=0):
    """Of each token, and then of the end."""
    state, earned = scorer.roots[row : row + 1], []
    for token in tokens:
        arcs = scorer.arcs(state)
        earned.append(scorer.scores(state, arcs)[0, token].item())
        state = scorer.step(state, arcs[:, token], state.new_tensor([token]))
    return [*earned, scorer.finalize(state).item()]


def spell(text):
    return VOCABULARY.spell(" " + text)


@given(lists, sequences)
def test_the_total_is_the_reward_of_each_whole_phrase_and_nothing_else(phrases, tokens):
    text = "".join(TOKENS[token] for token in tokens).lower()
    words = text.translate(str.maketrans("▁-,.", "    ")).split()
    stems = [(words[:i], word.split("'")[0]) for i, word in enumerate(words)]
    ending = [[p for p in phrases if " ".join(["", *before, stem]).endswith(f" {p}")] for before, stem in stems]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph, "DECAY", 1.0)
        patch.setattr(potentials, "MAX_REWARD", 2.0)  # which each of these phrases reaches
        patch.setattr(potentials, "OFFSET", 20.0)
        patch.setattr(payable, "COMMON", 0.0)  # so that "xx" is no everyday word
        assert sum(earnings(build(phrases), tokens)) == pytest.approx(2.0 * sum(map(bool, ending)), abs=1e-4)


@given(lists, lists, sequences)
def test_a_list_earns_the_same_in_any_order_and_in_any_batch(phrases, others, tokens):
    assert earnings(build(others, phrases[::-1] * 2), tokens, row=1) == pytest.approx(earnings(build(phrases), tokens))


def test_a_reward_is_advanced_and_refunded():
    *advances, refund = earnings(build(["xqzxq"]), spell("xqzx"))
    assert sum(advances) > 3
    assert refund == pytest.approx(-sum(advances))


def test_rare_words_earn_more_and_long_lists_and_common_words_less():
    letters = Vocabulary([" ", *"abcdefghijklmnopqrstuvwxyz"])

    def earned(text, *others):
        return sum(earnings(build([text, *others], vocabulary=letters), letters.spell(text)))

    crowd = [f"x{a}{b}{c}" for a in "abcdefghij" for b in "abcdefghij" for c in "abcdefghij"]
    assert earned("okonkwo") > earned("okonkwo", *crowd) > earned("window", *crowd) >= earned("the", *crowd) == 0
    heavy = sum(earnings(build([Phrase("okonkwo", 5), *crowd], vocabulary=letters), letters.spell("okonkwo")))
    assert heavy - earned("okonkwo", *crowd) == pytest.approx(potentials.SCALE * math.log(5), abs=0.01)


def earned_in_letters(text, *phrases):
    letters = Vocabulary([" ", *"abcdefghijklmnopqrstuvwxyz0123456789"])
    return sum(earnings(build(phrases, vocabulary=letters), letters.spell(text)))


@pytest.mark.parametrize(
    ("phrase", "other"),
    [
        ("apixaban 50", "apixaban 15"),
        ("fifty microcuries", "fifteen microcuries"),
        ("immunoglobulin g", "immunoglobulin e"),
        ("zarathustra viii", "zarathustra vii"),
        ("no crepitus", "some crepitus"),
        ("known crepitus", "no crepitus"),
    ],
)
def test_a_number_a_letter_a_negation_and_an_everyday_word_earn_nothing_beside_a_rare_word(phrase, other):
    assert earned_in_letters(phrase, phrase) == pytest.approx(earned_in_letters(other, phrase), abs=1e-4)
    assert earned_in_letters(phrase, phrase) > 3


def test_well_known_words_earn_little_unless_they_stand_for_a_rare_one():
    assert 0 < earned_in_letters("peter jackson", "Peter Jackson") <= payable.LITTLE + 1e-4
    assert earned_in_letters("cube control", Phrase("kubectl", sounds_like=["cube control"])) > 3


def test_a_loop_cannot_earn_without_end_but_three_mentions_all_earn():
    totals = [sum(earnings(build(["xqzq"], strength=3), spell(" ".join(["xqzq"] * n)))) for n in (1, 2, 3, 20, 40)]
    assert totals[2] - totals[1] > totals[0] / 3
    assert totals[3] == pytest.approx(totals[4])
    assert totals[4] < 3 * totals[0]


def test_no_phrase_is_taken_for_a_repeat_of_another():
    letters = Vocabulary([" ", *"abcdefghijklmnopqrstuvwxyz"])
    names = ["zaman", "makan", *(f"{a}{b}qzx" for a in "bcdfg" for b in "aeiouy")]  # more than a 24-bit set could part
    scorer = build(names, vocabulary=letters)

    def earned(*words):
        return sum(earnings(scorer, letters.spell(" ".join(words))))

    *others, last = names[1:]
    for other in others:  # a repeat would earn less itself, or shrink the reward after it by more
        expected = earned(other) + graph.DECAY * earned("zaman") + graph.DECAY**2 * earned(last)
        assert earned(other, "zaman", last) == pytest.approx(expected, rel=1e-4)


def test_the_flat_reward_is_three_a_token_and_is_kept_without_a_refund():
    assert earnings(build(["zqxz"], reward="flat"), spell("zqxz")) == [3, 3, 0]
    assert sum(earnings(build(["zqxzqx"], reward="flat"), spell("zqxz q"))) == 0
    assert earnings(build(["zqxzqx"], reward="flat", refund=False), spell("zqxz q")) == [3, 3, 0, 0]


def test_an_unspaced_phrase_matches_within_a_sentence_and_across_byte_tokens():
    byte_tokens = Vocabulary([*(f"<0x{byte:02X}>" for byte in range(256)), "我在", "工作"])
    scorer = build(["深圳湾"], vocabulary=byte_tokens)
    assert sum(earnings(scorer, [256, *"深圳湾".encode(), 257])) > 3
    assert sum(earnings(scorer, [256, *"深圳".encode(), 257])) == pytest.approx(0, abs=1e-5)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_gpu_gives_the_same_rewards():
    scorer = build(["xqz", "zq qx"], ["qxz"])
    assert earnings(scorer.to("cuda"), spell("zq qx xqz")) == pytest.approx(earnings(scorer, spell("zq qx xqz")))


def test_a_step_never_reads_a_value_back():
    scorer = build(*[["xqz", f"zq {'qx' * n}"] for n in range(1, 33)]).to("meta")  # which has no values to read
    states = scorer.start(32 * 8)
    arcs = scorer.arcs(states)
    following = scorer.step(states[:, None], arcs, torch.arange(len(TOKENS), device="meta"))
    assert scorer.scores(states, arcs).shape == following.shape == (256, len(TOKENS))
    assert scorer.finalize(states).shape == (256,)
