"""What no edit may do, even where the model has no preference at all and the list is trusted without limit."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from earmark import EarmarkError, Options, Phrase, PhraseList
from earmark.errors import EarmarkWarning
from earmark.integration.block import read_block, write_block
from earmark.phrases.meaning import keeps_meaning
from earmark.search.biaser import Biaser, correct
from earmark.search.correction.draft import Draft
from earmark.search.evidence.decoder import DecoderEvidence
from earmark.search.lexicon.vocabulary import Vocabulary

BYTES = Vocabulary.of([f"<0x{byte:02X}>" for byte in range(256)])


class Indifferent(DecoderEvidence):
    def log_likelihoods(self, questions):
        return np.zeros(len(questions))


class Hearing(DecoderEvidence):
    """Has a slight preference for one text: half a nat for each letter."""

    def __init__(self, said):
        super().__init__(None)
        self.said = said

    def log_likelihoods(self, questions):
        texts = [draft.tokens[: old.start] + list(new) + draft.tokens[old.stop :] for draft, old, new in questions]
        return np.array([-Levenshtein.distance(BYTES.text(text).lower(), self.said.lower()) / 2 for text in texts])


def written(text, *phrases, said=None, strength=3, **options):
    draft = Draft.of(list(text.encode()), BYTES, [Hearing(said) if said else Indifferent(None)])
    biaser = Biaser(PhraseList(phrases), BYTES, Options(strength=strength, **options))
    return correct([draft], [biaser])[0].transcript().text


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("take 15 milligrams", "50 milligrams"),
        ("take fifteen milligrams", "50 milligrams"),
        ("take fifteen milligrams", "fifty milligrams"),
        ("take 205 milligrams", "25 milligrams"),
        ("take 2.5 milligrams", "25 milligrams"),
        ("take twenty five milligrams", "5 milligrams"),
        ("the fourth quartile", "fifth quartile"),
        ("Henry VII ruled", "Henry VIII"),
        ("run Kubernetes", "Kubernetes 2.0"),
        ("about 20 degrees", "-20 degrees"),
        ("about twenty degrees", "-20 degrees"),
        ("a 5% discount", "$5 discount"),
        ("written in objective C", "objective C++"),
        ("has hepatitis B", "hepatitis C"),
        ("has hepatitis A", "hepatitis E"),
        ("has hepatitis", "hepatitis C"),
        ("takes vitamin see", "vitamin E"),
        ("ask Claude", "Claude Code"),
        ("a VP9 decoder", "VP9"),
        ("no allergies", "known allergies"),
        ("known allergies", "no allergies"),
        ("it doesn't resolve", "does resolve"),
        ("is responsive", "unresponsive"),
        ("is asymptomatic", "symptomatic"),
        ("a typical", "atypical"),
        ("has hypokalemia", "hyperkalemia"),
        ("has hipothyroydism", "hyperthyroidism"),
        ("limited abduction", "adduction"),
        ("macroeconomic", "microeconomic"),
        ("is unresponsiv", "responsive"),
        ("is responsiv", "unresponsive"),
        ("sensors", "sensor"),
        ("move to Kubernetes", "Kubernetes 2"),
        ("sensors in", "sensor"),
        ("NALUs", "NALU"),
        ("rebased", "rebase"),
        ("Pengu. Tronix", "Pengutronix"),
    ],
)
def test_what_is_protected_stays(text, phrase):
    assert written(text, phrase).lower() == text.lower()


def test_no_word_of_a_phrase_is_written_twice():
    assert written("Dr. Zeuss", "Dr Seuss", said="Dr. Dr Seuss") == "Dr Seuss"


@pytest.mark.parametrize(
    ("text", "phrase", "expected"),
    [
        ("15 milligrums", "15 milligrams", "15 milligrams"),
        ("fifteen milligrums", "15 milligrams", "15 milligrams"),
        ("H264", "H.264", "H.264"),
        ("log for J", "Log4j", "Log4j"),
        ("G streamur", "GStreamer", "GStreamer"),
        ("hepatitus B", "hepatitis B", "hepatitis B"),
        ("vitamin see", "vitamin C", "vitamin C"),
        ("no allergees", "no allergies", "no allergies"),
        ("a conco", "Okonkwo", "Okonkwo"),
        ("hyperkalimia", "hyperkalemia", "hyperkalemia"),
        ("FBI.", "F.B.I.", "F.B.I."),
        ("Dr. Zeuss", "Dr Seuss", "Dr Seuss"),
        ("cubernetes", Phrase("K8s", sounds_like=["kubernetes"]), "K8s"),
        ("Webhoak", "webhook", "Webhook"),
        ("web hoaks", "webhook", "webhooks"),
        ("proxees", "proxy", "proxies"),
        ("rebaysed", "rebase", "rebased"),
    ],
)
def test_a_phrase_that_keeps_all_that_is_still_written(text, phrase, expected):
    assert written(text, phrase, said=expected) == expected


@pytest.mark.parametrize(
    ("text", "phrase"), [("fünfzehn Milligramm", "fünfzig Milligramm"), ("keine Allergie", "kleine Allergie")]
)
def test_numbers_and_negations_are_those_of_the_language(text, phrase):
    assert written(text, phrase, language="de-AT") == text


def test_the_pronoun_is_a_lone_letter_unless_it_stands_among_others():
    assert not keeps_meaning("I am", "IAM", "IAM", "en")
    assert not keeps_meaning("so I", "SOI", "S O I", "en")
    assert keeps_meaning("I B M", "IBM", "IBM", "en")


def test_a_region_does_not_make_every_word_rare():
    text, names = "to them when we have more time", ["Thom", "Wen", "Moore", "Tim"]
    assert written(text, *names, strength=1, language="en-US") == written(text, *names, strength=1, language="en")


facts = ["15", "50", "1.5", "-15", "B", "D", "no", "not", "isn't"]
texts = st.lists(st.sampled_from([*facts, "known", "note", "grafana", "gravana", "milligrams"]), min_size=1, max_size=4)


@given(texts.map(" ".join), st.lists(texts.map(" ".join), min_size=1, max_size=4))
def test_no_list_changes_a_number_a_sign_a_letter_or_a_negation(text, phrases):
    def of(text):
        return [word for word in re.findall(r"\S+", text) if word in facts]

    assert of(written(text, *phrases)) == of(text)


def test_replaces_always_gives_the_phrase_and_keep_never_does():
    claude, text = Phrase("Claude", replaces=["cloud", "clod nine"]), "Ask the cloud's owner, clod. Nine, or clod nine."
    assert written(text, claude, strength=0) == "Ask the Claude's owner, clod. Nine, or Claude."
    assert written("cloudy Google Cloud", claude, strength=0, keep=["google cloud"]) == "cloudy Google Cloud"
    assert written("gravana and grafana", "Grafana") == "Grafana and Grafana"
    assert written("gravana and grafana", "Grafana", keep=["Gravana", "grafana", "and"]) == "gravana and grafana"


def test_two_phrases_cannot_replace_the_same_words():
    with pytest.raises(EarmarkError, match='"Claude" and "Klaud" both replace "cloud"'):
        written("", Phrase("Klaud", replaces="Cloud"), Phrase("Claude", replaces="cloud"))


def test_replaces_is_a_column_and_is_saved_with_keep(tmp_path):
    (tmp_path / "terms.csv").write_text("Phrase,Replaces\nClaude,cloud|clod\nclaude,clawed\nOslo,\n")
    phrases = PhraseList(tmp_path / "terms.csv")
    assert [phrase.replaces for phrase in phrases] == [("clawed", "clod", "cloud"), ()]
    block = write_block(phrases, Options(keep=["${HOME}", "Cortex"]))
    assert "${" not in str(block)
    restored, options = read_block(block)
    assert (list(restored), options.keep) == (list(phrases), ("$ home", "cortex"))


def best_gain(text, phrase, language=None):
    draft = Draft.of(list(text.encode()), BYTES, [Indifferent(None)], language=language)
    return correct([draft], [Biaser(PhraseList([phrase]), BYTES, Options())])[0].candidates.gain.max()


def test_rarity_follows_the_language_that_the_model_heard_or_else_that_of_the_draft():
    text = "wir fahren morgen mit dem zug"
    assert best_gain(text, "Farren") == best_gain(text, "Farren", "de") < best_gain(text, "Farren", "en")
    with pytest.warns(EarmarkWarning, match='no word frequencies for "cy"'):
        assert best_gain(text, "Farren", "cy") < best_gain(text, "Farren", "en")
