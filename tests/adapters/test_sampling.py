import random
from collections import Counter

from earmark.adapters.sampling import ListSampler, find_entries, with_negatives


def test_a_list_has_three_entries_an_utterance_among_those_of_other_batches():
    sampler = ListSampler(3, 200)
    batches = [[[f"{b}.{u}.{w}" for w in range(10)] for u in range(16)] for b in range(5)]
    listed = [sampler.sample(batch) for batch in batches][-1]
    assert len(set(listed)) == 200
    assert sum(entry.startswith("4.") for entry in listed) == 48


def test_how_common_a_listed_word_is_does_not_tell_whether_it_is_spoken():
    """Words by Zipf's law. The commonest hundred are left out: they are in so many batches that few can lack them."""
    draw, sampler, listed, spoken = random.Random(0), ListSampler(3, 200), Counter(), Counter()
    ranks = range(100, 100_000)
    words = iter(draw.choices(ranks, [1 / rank for rank in ranks], k=160 * 400))
    for number in range(400):
        batch = [[next(words) for _ in range(10)] for _ in range(16)]
        present = {word for utterance in batch for word in utterance}
        for word in sampler.sample(batch):
            listed[len(str(word))] += number > 100
            spoken[len(str(word))] += number > 100 and word in present
    assert all(abs(spoken[digits] / listed[digits] - 48 / 200) < 0.03 for digits in (3, 4, 5))


def test_negatives_are_mostly_few_and_never_more_than_asked_for():
    draw, negatives = random.Random(0), ["Oslo", *map(str, range(200))]
    lists = [with_negatives([["Oslo"]], [negatives], 100, draw)[0] for _ in range(1000)]
    assert all(each[0] == "Oslo" and len(set(each)) == len(each) for each in lists)
    counts = sorted(len(each) - 1 for each in lists)
    assert (counts[0], counts[500] < 15, 90 < counts[-1] <= 100) == (0, True, True)
    assert with_negatives([["Oslo"]], [negatives], 0, draw) == [["Oslo"]]


def test_entries_are_found_only_up_to_a_words_end():
    assert find_entries([1, 2, 3, 1, 2, 1], [[1], [1, 2]], ends={3, 5, 6}) == [(3, 5, 1), (5, 6, 0)]
