"""Pins the accuracy on synthesized speech, so that a regression fails. No constant was fitted on these sentences."""

from functools import cache

import pytest

from conftest import WAV2VEC2, WHISPER, undo
from earmark import PhraseList
from earmark.corpus.speech import Voice
from earmark.evaluation.metrics import wrong_words
from earmark.evaluation.words import split_words

VOICES = ["en_US-ljspeech-medium", "en_US-john-medium"]
SENTENCES = [
    "Please send the invoice to Marguerite Abernathy before noon.",
    "The patient was started on apixaban and metoprolol.",
    "Our cluster in Tallinn stores its metrics in Prometheus.",
    "We hiked from Zermatt to the foot of the glacier.",
    "Ask Thandiwe whether the Heroku bill was paid.",
    "The sample contained traces of ytterbium.",
    "She wrote her thesis on Kierkegaard and Schopenhauer.",
    "They moved the search service from Solr to Meilisearch.",
    "Doctor Venkataraman will see you on Monday.",
    "The ferry to Stornoway leaves early in the morning.",
    "Nothing in this sentence is on the list at all.",
    "He closed the window and went back to his desk.",
]
SPOKEN = "Marguerite Abernathy apixaban metoprolol Tallinn Prometheus Zermatt Thandiwe Heroku ytterbium Kierkegaard"
SPOKEN += " Schopenhauer Solr Meilisearch Venkataraman Stornoway"
UNSPOKEN = "Okonkwo Ljubljana Terraform warfarin Bratislava Nietzsche Cassandra Fitzwilliam Ullapool gadolinium"
LISTED = PhraseList([*SPOKEN.split(), *UNSPOKEN.split()])


@cache
def speech():
    voices = [Voice(name) for name in VOICES]
    return [voices[i % len(voices)].speak(sentence) for i, sentence in enumerate(SENTENCES)]


# Each limit is one word short of what was measured, as processors round differently.
@pytest.mark.parametrize(("model", "least_fixed", "most_wrong"), [(WAV2VEC2, 11, 13), (WHISPER, 7, 7)])
def test_a_list_fixes_the_names_and_breaks_no_word(recognizer, model, least_fixed, most_wrong):
    fixed, broken, wrong = [], [], []
    for sentence, transcript in zip(SENTENCES, recognizer(model).transcribe(speech(), LISTED), strict=True):
        assert undo(transcript) == transcript.draft
        said = tuple(split_words(sentence))
        before, after = (wrong_words(said, tuple(split_words(text)))[0] for text in (transcript.draft, transcript.text))
        for words, places in [(fixed, before - after), (broken, after - before), (wrong, after)]:
            words += [said[place] for place in places]
    assert broken == []
    assert len(fixed) >= least_fixed, (len(fixed), wrong)
    assert len(wrong) <= most_wrong, wrong
