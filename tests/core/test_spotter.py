"""The spotter and respelling, on posteriors made by hand."""

import numpy as np
import pytest

from earmark import Options, Phrase, PhraseList, UnspellableWarning
from earmark.search.biaser import Biaser
from earmark.search.spotter import Posteriors
from earmark.search.vocabulary import Vocabulary

LETTERS = [*" abcdefghijklmnopqrstuvwxyz'", "<blank>"]
PIECES = [*"▁abcdefghijklmnopqrstuvwxyz'", "▁the", "▁gra", "gra", "van", "fan", "▁a", "The", ".", "<blank>"]


def correct(heard, phrases, tokens=LETTERS, **options):
    """`heard` is written with certainty, and any other token is 9 nats away."""
    vocabulary, blank = Vocabulary.of(tokens), len(tokens) - 1
    path = [blank, *(label for token in vocabulary.spell(heard) for label in (token, blank))]
    log_probs = np.full((len(path), len(tokens)), -9.0, np.float32)
    log_probs[range(len(path)), path] = 0
    biaser = Biaser(PhraseList(phrases), vocabulary, Options(**options))
    rewritten, changes = biaser.spot(log_probs, blank)
    return biaser.respell(
        Posteriors(log_probs if rewritten is None else rewritten, vocabulary, blank).reading.text, changes
    )


@pytest.mark.parametrize("tokens", [LETTERS, PIECES], ids=["letters", "pieces"])
@pytest.mark.parametrize(
    ("heard", "phrase", "written"),
    [
        ("open the gravana page", "Grafana", "open the Grafana page"),
        ("open the gra fana page", "Grafana", "open the Grafana page"),
        ("gravana and gravana and gravana", "Grafana", "Grafana and Grafana and Grafana"),
        ("it is gravana's page", "Grafana", "it is Grafana's page"),
        ("call jose obrian now", "José O'Brien", "call José O'Brien now"),
        ("read annakarenina", "Anna Karenina", "read Anna Karenina"),
        ("ask jean luk", "Jean-Luc", "ask Jean-Luc"),
        ("run cube controll now", Phrase("kubectl", sounds_like=["cube control"]), "run kubectl now"),
        ("ask g p t four", "GPT-4", "ask GPT-4"),
        ("a boeing seven forty seven left", "Boeing 747", "a Boeing 747 left"),
        ("nothing like it here", "Grafana", "nothing like it here"),
        ("i will pay the bill", "Will", "i will pay the bill"),
        ("it is well", "IT", "it is well"),
        ("tell us who led it", "US", "tell us who led it"),
        ("tell us who led it", "LED", "tell us who led it"),
        ("ask the i t desk", "IT", "ask the IT desk"),
    ],
)
def test_what_is_written(heard, phrase, written, tokens):
    assert correct(heard, [phrase], tokens).text == written


def test_a_match_tells_what_it_replaced_and_how_surely():
    changed, kept = correct("the gra vana of okonkwo", ["Grafana", "Okonkwo"]).matches
    assert (changed.phrase, changed.replaced) == ("Grafana", "gra vana")
    assert 0.5 < changed.confidence <= kept.confidence == 1


def test_strength_zero_only_respells():
    assert correct("gravana and grafana", ["Grafana"], strength=0).text == "gravana and Grafana"


def test_a_phrase_outside_the_alphabet_is_named_unless_it_has_a_spoken_form():
    with pytest.warns(UnspellableWarning) as caught:
        correct("hello", ["東京", Phrase("大阪", sounds_like=["osaka"]), "Zürich", "R2-D2"])
    assert [str(warning.message).split(":")[0] for warning in caught] == ['the model cannot spell "東京"']


@pytest.mark.parametrize(
    ("text", "phrases", "written"),
    [
        ("Kubectl works.", ["kubectl"], "kubectl works."),
        ("It is new. York is old.", ["New York"], "It is new. York is old."),
        ("We moved to washington d.c.", ["Washington, D.C."], "We moved to Washington, D.C."),
        ("the new york times", ["New York", "New York Times", "York"], "the New York Times"),
        ("jose and josé", ["Jose", "José"], "Jose and José"),
        ("It is what IT is. Will you? I will.", ["IT", "Will", "The Who"], "It is what IT is. Will you? I will."),
        ("<asr> asr", ["ASR"], "<asr> ASR"),
        ("by doctor. Seuss", ["Dr. Seuss"], "by Dr. Seuss"),
        ("in c sharp, not c", ["C#"], "in C#, not c"),
        ("我在深圳湾工作", ["深圳湾"], "我在深圳湾工作"),
    ],
)
def test_respelling(text, phrases, written):
    byte_tokens = Vocabulary.of([f"<0x{byte:02X}>" for byte in range(256)])
    assert Biaser(PhraseList(phrases), byte_tokens, Options()).respell(text).text == written
