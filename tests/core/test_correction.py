"""The pipeline and respelling, on posteriors made by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import undo
from drafts import LETTERS, PIECES, drafts_of
from earmark import Options, Phrase, PhraseList, Transcript, UnspellableWarning
from earmark.search import biaser
from earmark.search.biaser import Biaser
from earmark.search.correction.candidates import Verdict
from earmark.search.correction.draft import Draft
from earmark.search.correction.edits import Edit
from earmark.search.correction.result import write_into
from earmark.search.correction.streams import Settled
from earmark.search.evidence.alignment import edit_path, path_tokens
from earmark.search.lexicon.vocabulary import Vocabulary


def correction_of(heard, phrases, tokens=LETTERS, **options):
    (draft,) = drafts_of(heard, tokens=tokens)
    return biaser.correct([draft], [Biaser(PhraseList(phrases), draft.vocabulary, Options(**options))])[0]


def correct(*args, **kwargs):
    return correction_of(*args, **kwargs).transcript()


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
        ("three webhoaks failed", "webhook", "three webhooks failed"),
        ("ask jean fransois", "Jean-François", "ask Jean-François"),
        ("run cube cantrol now", Phrase("kubectl", sounds_like=["cube control"]), "run kubectl now"),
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


def test_a_match_tells_what_it_replaced_where_and_how_surely():
    transcript = correct("the gra vana of okonkwo in c sharp", ["Grafana", "Okonkwo", "C#"])
    changed, kept, spoken = transcript.matches
    assert (changed.phrase, changed.text, changed.replaced, changed.span) == ("Grafana", "Grafana", "gra vana", (4, 11))
    assert (kept.replaced, kept.span, kept.confidence) == ("okonkwo", (15, 22), 1)
    assert 0.5 < changed.confidence < 1
    assert (spoken.replaced, spoken.confidence < 1) == ("c sharp", True)
    assert transcript.draft == "the gra vana of okonkwo in c sharp"


def test_a_phrase_that_the_draft_has_is_no_edit_though_its_words_run_together_in_speech():
    assert correction_of("the red dashboard", ["red dashboard"], strength=5).edits == []


def test_the_surest_edit_is_still_not_certain():
    assert correct("ask okonkwa", ["Okonkwo"], strength=1000).matches[0].confidence < 1


words = st.sampled_from(["gravana", "gra", "vana", "the", "okonko", "okonkwo's", "new", "york", "a", "it"])
phrases = st.lists(st.sampled_from(["Grafana", "Okonkwo", "New York", "York Inc.", ".NET", "Gra Vana", "IT", "A"]))
texts = st.lists(words, max_size=14).map(" ".join)


@given(st.lists(texts, min_size=1, max_size=3), phrases, st.sampled_from([LETTERS, PIECES]))
def test_a_batch_gives_each_draft_its_own_edits_and_they_undo_to_it(heard, listed, tokens):
    drafts = drafts_of(*heard, tokens=tokens)
    biasers = [Biaser(PhraseList(listed[row:]), drafts[0].vocabulary, Options()) for row in range(len(drafts))]
    corrections = biaser.correct(drafts, biasers)
    transcripts = [correction.transcript() for correction in corrections]
    assert transcripts == [correct(text, listed[row:], tokens) for row, text in enumerate(heard)]
    assert [undo(transcript) for transcript in transcripts] == [draft.text for draft in drafts]
    assert undo(Transcript.join(transcripts)) == " ".join(draft.text for draft in drafts if draft.text)
    for correction in corrections:
        (evidence,), blank = correction.draft.evidence, len(tokens) - 1
        log_probs = evidence.log_probs[correction.draft.row]
        assert (
            path_tokens(edit_path(log_probs, log_probs.argmax(1), blank, correction.edits), blank) == correction.tokens
        )


@given(texts, phrases)
def test_a_stream_settles_without_losing_or_moving_an_edit(heard, listed):
    settled, spoken, vocabulary = Settled(), heard.split(), Vocabulary.of(LETTERS)
    for count in range(1, len(spoken) + 1):
        text = " ".join(spoken[:count])
        tail = correction_of(text[settled.tokens :], listed)  # a token is a letter
        whole, settled = settled.extend(Draft.of(vocabulary.spell(text), vocabulary), tail)
        assert undo(whole.transcript()) == text
        assert all(text[edit.old_tokens.start : edit.old_tokens.stop].lstrip() == edit.replaced for edit in whole.edits)
        assert len(text[settled.tokens :].split()) <= 10


def test_each_rejected_candidate_has_its_reason():
    (draft,) = drafts_of("see gravana")
    (correction,) = biaser.correct(
        [draft], [Biaser(PhraseList(["Grafana", "Gravena", "Sew"]), draft.vocabulary, Options())], breadth=2
    )
    assert len(correction.edits) == 1
    judged = (Edit.of(correction.candidates, row) for row in range(len(correction.candidates)))
    reasons = {(edit.phrase, edit.replaced): edit.verdict for edit in judged}
    assert reasons["Sew", "see"] == Verdict.OUTWEIGHED
    assert Verdict.OVERLAPPED in (reasons.get(("Grafana", "gravana")), reasons.get(("Gravena", "gravana")))


def test_hypotheses_that_become_alike_are_merged():
    (best,) = drafts_of("to gravana")
    others = [
        Draft.of(best.vocabulary.spell(text), best.vocabulary, best.evidence) for text in ("to grafana", "gravana")
    ]
    (kept,) = biaser.correct_nbest([[best, *others]], [Biaser(PhraseList(["Grafana"]), best.vocabulary, Options())])
    assert list(kept) == [0, 2]


def test_edits_follow_their_words_into_texts_that_were_cut_or_joined():
    corrections = [correction_of(text, ["Grafana"]) for text in ("open gravana now", "now close gravana")]
    first, second = write_into(["<0> Open gravana,", "now close gravana."], corrections)
    assert (first.text, second.text) == ("<0> Open Grafana,", "now close Grafana.")
    assert undo(second) == second.draft == "now close gravana."


def test_a_weight_is_a_prior_and_strength_changes_no_confidence():
    def chance(weight, strength=1):
        listed = [Phrase("Grafana", weight), *(f"z{i}q" for i in range(200))]
        return correction_of("open the gravana page", listed, strength=strength).candidates.chance.max()

    assert chance(0.1) < chance(1) < chance(10)
    assert chance(1, strength=1.2) == pytest.approx(chance(1), abs=0.01)


def test_a_misspelling_of_an_unlisted_word_is_weighed_against_that_word():
    def features(*listed):
        candidates = correction_of("they toured slovakea", listed, strength=2).candidates
        row = candidates.keys.index("slovenia")
        return candidates.features["rival_lead"][row], candidates.chance[row]

    lead, chance = features("Slovenia")
    assert lead > 0
    assert chance < correction_of("they toured slovenea", ["Slovenia"]).candidates.chance.max() / 2
    assert features("Slovenia", "Slovakia")[0] < lead  # a listed word is no rival, as it competes itself


def chance_in_recording(*heard):
    """Of Grafana in the first draft."""
    drafts = drafts_of(*heard)
    listed = Biaser(PhraseList(["Grafana", "Okonkwo"]), drafts[0].vocabulary, Options())
    examined = [each.without_evidence() for each in biaser.examine(drafts, [listed] * len(drafts))]
    return biaser.decide(examined)[0].candidates.chance.max()


def test_a_phrase_found_elsewhere_gets_the_benefit_of_the_doubt_and_an_unspoken_list_gets_less():
    doubtful, ordinary = "open the crovana page", "we went home and had a long talk about the day"
    alone = chance_in_recording(doubtful)
    assert chance_in_recording(doubtful, "grafana is up", "so is the graffana board", "we like grafana") > alone
    assert chance_in_recording(doubtful, *[ordinary] * 100) < alone


def test_a_stream_remembers_what_it_has_settled():
    text, vocabulary = "grafana is up and we like it a lot today", Vocabulary.of(LETTERS)
    _, settled = Settled().extend(Draft.of(vocabulary.spell(text), vocabulary), correction_of(text, ["Grafana"]))
    assert [mention.phrase for mention in settled.heard.mentions] == ["Grafana"]
    assert " ".join(settled.heard.words) == text[: settled.tokens]


def test_strength_zero_only_respells():
    assert correct("gravana and grafana", ["Grafana"], strength=0).text == "gravana and Grafana"


def test_a_phrase_outside_the_alphabet_is_named_unless_it_has_a_spoken_form():
    with pytest.warns(UnspellableWarning) as caught:
        correct("hello", ["東京", Phrase("大阪", sounds_like=["osaka"]), "Zürich", "R2-D2"])
    assert [str(warning.message).split(":")[0] for warning in caught] == ['the model cannot spell "東京"']


@pytest.mark.parametrize(
    ("text", "phrases", "written"),
    [
        ("KubeCTL works. Use KubeCTL.", ["kubectl"], "Kubectl works. Use kubectl."),
        ('He said so. "Iphone sales rose."', ["iPhone"], 'He said so. "iPhone sales rose."'),
        ("It was 20 degrees, not -20 Degrees.", ["-20 degrees"], "It was 20 degrees, not -20 degrees."),
        ("Give 1.5 ml, not 1-5 ml.", ["1/5 mL"], "Give 1.5 ml, not 1-5 ml."),
        ("It is new. York is old.", ["New York"], "It is new. York is old."),
        ("We moved to washington d.c.", ["Washington, D.C."], "We moved to Washington, D.C."),
        ("the new york times", ["New York", "New York Times", "York"], "the New York Times"),
        ("jose and josé", ["Jose", "José"], "Jose and José"),
        ("It is what IT is. Will you? I will.", ["IT", "Will", "The Who"], "It is what IT is. Will you? I will."),
        ("<asr> asr", ["ASR"], "<asr> ASR"),
        ("by doctor. Seuss", ["Dr. Seuss"], "by Dr. Seuss"),
        ("Now turn the page, please.", ["Turn the Page"], "Now turn the page, please."),
        ("now turn the page", ["Turn the Page"], "now turn the page"),
        ("Play Turn The page.", ["Turn the Page"], "Play Turn the Page."),
        ("She wore a red hat.", ["Red Hat"], "She wore a red hat."),
        ("she works at red hat", ["Red Hat"], "she works at Red Hat"),
        ("ask the bank of america", ["Bank of America"], "ask the Bank of America"),
        ("two gpus and their apis", ["GPU", "API"], "two GPUs and their APIs"),
        ("Ask Adams about arms.", ["ADAM", "ARM"], "Ask Adams about arms."),
        ("in c sharp, not c", ["C#"], "in C#, not c"),
        ("我在深圳湾工作", ["深圳湾"], "我在深圳湾工作"),
    ],
)
def test_respelling(text, phrases, written):
    byte_tokens = Vocabulary.of([f"<0x{byte:02X}>" for byte in range(256)])
    assert Biaser(PhraseList(phrases), byte_tokens, Options()).respell(text) == written
