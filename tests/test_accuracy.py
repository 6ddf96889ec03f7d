"""Pins the accuracy on synthesized speech, so that a regression fails. No constant was fitted on these sentences."""

from functools import cache

import pytest

from conftest import WAV2VEC2, WHISPER, undo
from earmark import Phrase, PhraseList
from earmark.corpus.speech import Voice
from earmark.evaluation.metrics import wrong_words
from earmark.evaluation.words import split_words

VOICES = ["en_US-ljspeech-medium", "en_US-john-medium"]
SENTENCES = [
    "Please send the invoice to Marguerite Abernathy before noon.",
    "The patient was started on tamsulosin and metoprolol.",
    "Our cluster in Tallinn stores its metrics in Prometheus.",
    "We hiked from Zermatt to the foot of the glacier.",
    "Ask Thandiwe whether the Netlify bill was paid.",
    "The sample contained traces of praseodymium.",
    "She wrote her thesis on Kierkegaard and Schopenhauer.",
    "They moved the search service from Solr to Meilisearch.",
    "Doctor Balasubramanian will see you on Monday.",
    "The ferry to Lerwick leaves early in the morning.",
    "Nothing in this sentence is on the list at all.",
    "He closed the window and went back to his desk.",
]
SPOKEN = (
    "Marguerite Abernathy tamsulosin metoprolol Tallinn Prometheus Zermatt Thandiwe Netlify praseodymium Kierkegaard"
)
SPOKEN += " Schopenhauer Solr Meilisearch Balasubramanian Lerwick"
UNSPOKEN = "Okonkwo Ljubljana Terraform warfarin Bratislava Nietzsche Cassandra Fitzwilliam Ullapool gadolinium"
LISTED = PhraseList([*SPOKEN.split(), *UNSPOKEN.split()])


@cache
def speech():
    voices = [Voice(name) for name in VOICES]
    return [voices[i % len(voices)].speak(sentence) for i, sentence in enumerate(SENTENCES)]


# Each limit is one word short of what was measured, as processors round differently.
@pytest.mark.parametrize(("model", "least_fixed", "most_wrong"), [(WAV2VEC2, 9, 14), (WHISPER, 7, 9)])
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


@pytest.mark.parametrize("model", [WAV2VEC2, WHISPER])
def test_a_list_of_near_misses_overwrites_nothing(recognizer, model):
    tempting = {
        "David Johnson flew to Austria to mark the box.": ["David Jackson", "Australia", "Marc"],
        "She has a history of hypotension.": ["hypertension"],
        "The cloud moved in slow motion over the room.": ["Claude", "Notion", "Zoom"],
        "Now turn the page and read on.": ["Turn the Page"],
    }
    for sentence, phrases in tempting.items():
        transcript = recognizer(model).transcribe(Voice(VOICES[1]).speak(sentence), phrases)
        assert transcript.text == transcript.draft


def test_the_phrase_that_sounds_the_same_beats_one_that_the_model_knows_better(recognizer):
    speech = Voice("en_US-kristin-medium").speak("The Khronos group met Niamh on Monday.")
    transcript = recognizer(WHISPER).transcribe(speech, [Phrase("Khronos", 5), Phrase("Chrome OS", 5)])
    assert "Khronos" not in transcript.draft
    assert [match.phrase for match in transcript.matches] == ["Khronos"]
