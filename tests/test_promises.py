"""The promises of docs/search.md, over every model class and strategy."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from earmark import UnspellableWarning
from systems import SYSTEMS
from toys import CLIPS, NAMES, NOISE, SILENCE

OTHERS = ["Okonkwo", "Ljubljana", "Terraform", "Priyanka", "grapnel", "New Kubachi"]


@pytest.fixture(scope="module", params=SYSTEMS)
def stock(request, toy):
    system = SYSTEMS[request.param](toy)
    system.plain = system.texts(CLIPS)
    return system


@pytest.fixture
def system(stock):
    stock.plugin.attach(stock.model)
    yield stock
    stock.plugin.detach(stock.model)


def test_a_list_turns_a_wrong_word_into_the_users_spelling(system):
    spelled = ["GraFana", "Kübernetes"]
    for name, plain, biased in zip(spelled, system.plain, system.texts(CLIPS, phrases=spelled + OTHERS), strict=True):
        assert name in biased
        assert {"the", "to"} & set(plain.lower().split()) <= set(biased.lower().split())
    assert "grafana" not in system.plain[0].lower()


def test_without_a_list_and_after_detach_the_model_is_stock(stock):
    kind = type(stock.model)
    stock.plugin.attach(stock.model, phrases=[])
    assert stock.texts(CLIPS) == stock.plain
    stock.plugin.attach(stock.model, phrases=NAMES)
    assert stock.texts(CLIPS[:1]) != stock.plain[:1]
    stock.plugin.detach(stock.model)
    assert type(stock.model) is kind
    assert stock.texts(CLIPS) == stock.plain


def test_order_duplicates_and_batches_change_nothing(system):
    shuffled = random.Random(0).sample((NAMES + OTHERS) * 2, 2 * len(NAMES + OTHERS))
    together = system.texts(CLIPS, phrases=NAMES + OTHERS)
    assert system.texts(CLIPS[::-1], phrases=shuffled) == together[::-1]
    if [system.texts([clip])[0] for clip in CLIPS] == system.plain:  # padding changes some stock models' output
        assert [system.texts([clip], phrases=shuffled)[0] for clip in CLIPS] == together


def test_a_phrase_that_cannot_be_spelled_is_reported(stock):
    with pytest.warns(UnspellableWarning, match=r"\?!"):
        stock.plugin.attach(stock.model, phrases=["Grafana", "?!"])
    stock.plugin.detach(stock.model)


def test_a_strong_list_adds_nothing_to_silence_and_never_loops(stock):
    quiet = stock.texts([SILENCE, NOISE])
    stock.plugin.attach(stock.model, phrases=[*NAMES, *OTHERS, "Yu", "Ogg"], strength=3)
    try:
        assert stock.texts([SILENCE, NOISE]) == quiet
        assert all(
            len(text.split()) <= len(plain.split()) + 1
            for text, plain in zip(stock.texts(CLIPS), stock.plain, strict=True)
        )
    finally:
        stock.plugin.detach(stock.model)


def test_each_recording_of_a_batch_gets_its_own_list(system):
    # The shorter clip is first, and ESPnet decodes the longer one first.
    texts = system.texts([CLIPS[1], CLIPS[0], CLIPS[0]], phrases_per_audio=[["KUBERNETES"], [], ["GRAFANA"]])
    assert "KUBERNETES" in texts[0]
    assert texts[1] == system.plain[0]
    assert "GRAFANA" in texts[2]


def test_one_calls_list_never_reaches_another(system):
    run = map if "Stream" in type(system).__name__ else ThreadPoolExecutor(3).map  # ESPnet holds one stream at a time
    first, second, third = run(
        lambda phrases: system.texts(CLIPS[:1], phrases=phrases)[0], [["GRAFANA"], ["Grafána"], []]
    )
    assert "GRAFANA" in first
    assert "Grafána" in second
    assert "grafana" not in third.lower()
