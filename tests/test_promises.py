"""The promises of docs/search.md, over every model class and strategy."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import undo
from earmark import UnspellableWarning
from earmark.phrases.folding import fold_all
from systems import SYSTEMS
from toys import CLIPS, NAMES, NOISE, SILENCE

OTHERS = ["Okonkwo", "Ljubljana", "Terraform", "Priyanka", "grapnel", "New Kubachi"]


@pytest.fixture(scope="module", params=SYSTEMS)
def stock(request, toy):
    system = SYSTEMS[request.param](toy)
    system.plain = system.texts(CLIPS)
    return system


@pytest.fixture(autouse=True)
def _detached_afterward(stock):
    yield
    stock.detach()


@pytest.fixture
def system(stock):
    stock.attach(strength=2)  # the toys have learned their few sentences by heart, and are far too sure of them
    return stock


def tempting_list(texts, seed):
    """Runs of the texts' own words, misspelled, recased, lengthened and punctuated."""
    draw, phrases = random.Random(seed), []
    for words in (text.replace(".", "").split() for text in texts * 3):
        first = draw.randrange(len(words))
        phrase = " ".join(words[first : first + draw.randint(1, 2)])
        place = draw.randrange(len(phrase))
        phrase = phrase[:place] + draw.choice(["", "a", "f", "k", " "]) + phrase[place + draw.randint(0, 1) :]
        phrases.append(draw.choice(["{}", "{}", "{} Inc.", ".{}", "{} Code"]).format(phrase))
    return [draw.choice([str.title, str.upper, str.lower])(phrase) for phrase in phrases]


def test_a_list_turns_a_wrong_word_into_the_users_spelling(system):
    assert "grafana" not in system.plain[0].lower()
    first, second = system.texts(CLIPS, phrases=["GraFana", "Kübernetes", *OTHERS])
    assert "GraFana" in first
    assert "Kübernetes" in second
    assert fold_all([first])[0].split()[-1] == fold_all(system.plain)[0].split()[-1]  # the word after it is untouched


def test_without_a_list_and_after_detach_the_model_is_stock(stock):
    kind = type(stock.model)
    stock.attach([])
    assert stock.texts(CLIPS) == stock.plain
    stock.attach(NAMES)
    assert stock.texts(CLIPS)[0] != stock.plain[0]
    stock.detach()
    assert type(stock.model) is kind
    assert stock.texts(CLIPS) == stock.plain


def test_order_and_duplicates_change_nothing(system):
    shuffled = random.Random(0).sample((NAMES + OTHERS) * 2, 2 * len(NAMES + OTHERS))
    assert system.texts(CLIPS[::-1], phrases=shuffled) == system.texts(CLIPS, phrases=NAMES + OTHERS)[::-1]


def test_a_batch_changes_nothing(system):
    """The clips are cut to one length, since padding changes some stock models' output."""
    clips = [clip[: min(map(len, CLIPS))] for clip in CLIPS]
    together = system.texts(clips, phrases=NAMES + OTHERS)
    assert together == [system.texts([clip], phrases=NAMES + OTHERS)[0] for clip in clips]
    assert any(name in text for name in NAMES for text in together)


def test_a_phrase_that_cannot_be_spelled_is_reported(stock):
    with pytest.warns(UnspellableWarning, match=r"\?!"):
        stock.attach(["Grafana", "?!"])


def test_a_strong_list_adds_nothing_to_silence_and_never_loops(stock):
    quiet = stock.texts([SILENCE, NOISE])
    stock.attach([*NAMES, *OTHERS, "Yu", "Ogg"], strength=3)
    for text, plain in zip(stock.texts([SILENCE, NOISE]), quiet, strict=True):
        assert len(text.split()) <= len(plain.split())  # which is none, unless the model itself makes words up
    for text, plain in zip(stock.texts(CLIPS), stock.plain, strict=True):
        assert len(text.split()) <= len(plain.split()) + 1


def test_each_recording_of_a_batch_gets_its_own_list(system):
    # The shorter clip is first, and ESPnet decodes the longer one first.
    texts = system.texts([CLIPS[1], CLIPS[0], CLIPS[0]], phrases_per_audio=[["KUBERNETES"], [], ["GRAFANA"]])
    assert "KUBERNETES" in texts[0]
    assert texts[1] == system.plain[0]
    assert "GRAFANA" in texts[2]


def test_one_calls_list_never_reaches_another(system):
    lists = [["GRAFANA"], ["Grafána"], []]
    with ThreadPoolExecutor(1 if system.streams else len(lists)) as threads:
        first, second, third = threads.map(lambda phrases: system.texts(CLIPS[:1], phrases=phrases)[0], lists)
    assert "GRAFANA" in first
    assert "Grafána" in second
    assert "grafana" not in third.lower()


def test_a_strong_list_adds_no_number_letter_or_negation(stock):
    stock.attach(strength=3)
    tempting = [form.format(name) for name in NAMES for form in ("{} 2", "{} B", "no {}", "{}+")]
    assert stock.texts(CLIPS, phrases=tempting) == stock.plain
    assert stock.texts(CLIPS, phrases=NAMES) != stock.plain


@pytest.mark.parametrize("strength", [1, 3])
def test_undoing_the_matches_gives_the_text_with_no_list(stock, strength):
    stock.attach(strength=strength)
    edits = 0
    for phrases in [NAMES, *(tempting_list(stock.plain, 10 * strength + seed) for seed in range(3))]:
        for transcript, plain in zip(stock.transcripts(CLIPS, phrases=phrases), stock.plain, strict=True):
            assert undo(transcript) == transcript.draft
            assert transcript.draft.strip() == plain.strip()
            for match in transcript.matches:
                was_there = len(set(fold_all([match.replaced, match.text]))) == 1
                assert (match.confidence == 1) == was_there
                edits += not was_there
    assert edits
