"""A list that has grown, or whose forms wait for their numbers, corrects as one that was compiled whole."""

import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drafts import LETTERS, drafts_of
from earmark import Options, Phrase, PhraseList, UnspellableWarning
from earmark.search.biaser import Biaser, correct
from earmark.search.correction.soundalike import propose_soundalikes
from earmark.search.lexicon.index import Index
from earmark.search.lexicon.vocabulary import Vocabulary

FILLER = ["zq" + "".join(letters) for letters in itertools.product("xwvkjy", repeat=3)]
CATALOG = PhraseList(f"Relay XR-{number} 250 mg" for number in range(1000, 9000, 3))
SPOKEN = "ask jose and okonko to run cube cantrol on gravana with g p t four"
texts = st.sampled_from(["José", "Jose", "JOSÉ", "Grafana", "grafana", "Okonkwo", "GPT-4", "gpt-4", "kubectl"])
forms = st.lists(st.sampled_from(["cube control", "grafana"]), max_size=1)
entries = st.lists(texts | st.builds(Phrase, texts, st.sampled_from([0.5, 1, 20]), forms), max_size=4)


def transcript_of(heard, phrases):
    (draft,) = drafts_of(heard)
    return correct([draft], [Biaser(phrases, draft.vocabulary, Options())])[0].transcript()


def soundalikes_of(phrases):
    candidates = propose_soundalikes(*drafts_of(SPOKEN), Index.of(phrases, "en"), 1)
    found = zip(candidates.first, candidates.stop, candidates.index.favors(candidates.form).round(9), strict=True)
    return {(*place, candidates.wording(row)) for row, place in enumerate(found)}


@given(entries, entries, entries)
def test_a_sum_is_the_list_of_all_its_entries(loaded, shared, own):
    grown, whole = PhraseList(FILLER + loaded) + shared + own, PhraseList(FILLER + loaded + shared + own)
    assert [(each.text, each.weight, {*each.sounds_like}) for each in grown] == [
        (each.text, each.weight, {*each.sounds_like}) for each in whole
    ]
    assert transcript_of(SPOKEN, grown) == transcript_of(SPOKEN, whole)
    assert soundalikes_of(grown) == soundalikes_of(whole)


@pytest.mark.parametrize("added", ["Okonkwo", "Grafana", Phrase("grafana", 3, ["gravana"])])
def test_a_calls_phrase_leaves_the_loaded_list_compiled(added):
    loaded = PhraseList([*FILLER, "grafana"])
    (layer,), grown = Index.of(loaded, "en").layers, Index.of(loaded + added, "en")
    assert grown.layers[0] is layer
    assert len(grown.layers[1].keys) <= 2
    assert transcript_of("open gravana", loaded).text == "open grafana"  # and as it was


def test_each_unspellable_phrase_is_named_once():
    loaded, vocabulary = PhraseList([*FILLER, "東京"]), Vocabulary.of(LETTERS)
    with pytest.warns(UnspellableWarning, match="東京"):
        Biaser(loaded + "Oslo", vocabulary, Options())
    with pytest.warns(UnspellableWarning, match='spell "大阪":'):
        Biaser(loaded + "大阪", vocabulary, Options())


@pytest.mark.parametrize(
    ("heard", "number"),
    [
        ("relay x r forty eight twenty two two fifty mg", 4822),
        ("relay ex ar four thousand eight hundred and twenty two two hundred and fifty mg", 4822),
        ("ralay x r one oh one two two five oh mg", 1012),
        ("relay xr twenty fifty two fifty mg", 2050),
        ("relay xr seven thousand two hundred fifty mg", 7000),
    ],
)
def test_a_catalogs_entry_is_found_by_its_number(heard, number):
    with warnings.catch_warnings(action="error"):  # the model has no digits, and can spell them all even so
        assert transcript_of(f"order a {heard} today", CATALOG).text == f"order a Relay XR-{number} 250 mg today"


def test_a_catalog_is_compiled_without_its_spoken_forms():
    index = Index.of(CATALOG, "en")
    assert len(index.forms) < 1.1 * len(CATALOG)
    assert index.for_words(["no", "number", "is", "in", "here"]) is index
    assert np.bincount(index.complete.owners).min() > 3
