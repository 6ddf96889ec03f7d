import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import EarmarkError, Options, Phrase, PhraseList
from earmark.integration.block import read_block, write_block
from earmark.phrases import phrase_list
from earmark.phrases.spoken import spoken_forms

ANA, BO = Phrase("Ana, PhD", 2.5, ["ah na"]), Phrase("Bo 52")


@given(
    st.lists(st.builds(Phrase, st.sampled_from(["zoë", "Zoë", "ZOË", "Ann"]), st.sampled_from([0, 1, 2]))), st.randoms()
)
def test_entries_merge_whatever_their_order(entries, random):
    merged = set(PhraseList(entries))
    assert merged == set(PhraseList(random.sample(entries, len(entries))))
    for phrase in merged:
        assert phrase.weight == max(entry.weight for entry in entries if entry.text.lower() == phrase.text.lower()) > 0


@given(st.lists(st.text("aAb \n\t", max_size=4)))
def test_the_quick_way_in_gives_the_same_list(texts):
    assert list(PhraseList(texts).entries()) == phrase_list._merged(texts)


def test_a_bare_string_is_one_phrase_and_a_file_name_is_refused(tmp_path):
    assert PhraseList("Anna Lee").texts == ["Anna Lee"]
    (tmp_path / "terms.txt").write_text("Anna")
    with pytest.raises(EarmarkError, match=r"pathlib\.Path"):
        PhraseList(str(tmp_path / "terms.txt"))


@pytest.mark.parametrize(
    "entry",
    [
        {"phrase": "a", "weight": -1},
        {"phrase": "a", "weight": float("nan")},
        {"w": 1},
        {"phrase": "a", "sound_like": "b"},
        7,
        "x" * 501,
    ],
)
def test_bad_entries_are_refused(entry):
    with pytest.raises(EarmarkError):
        PhraseList([entry])


@pytest.mark.parametrize(
    ("text", "form"),
    [
        *(("GPT-4", "G P T four"), ("AT&T", "A T and T"), ("iOS", "eye oh es"), ("NVLink", "en vee Link")),
        *(("Airbus 380", "Airbus three eighty"), ("Python 3.12", "Python three point twelve"), ("C++", "C plus plus")),
        *(
            ("Henry VIII", "Henry the eighth"),
            ("St. Louis", "saint Louis"),
            ("Siobhán", "shivawn"),
            ("Niamh", "neev"),
            ("5th Element", "fifth Element"),
        ),
    ],
)
def test_spoken_forms(text, form):
    assert form in spoken_forms(text)


def test_numbers_are_read_in_the_lists_language():
    assert "Formel eins" in spoken_forms("Formel 1", "de")


@given(st.text("aB1 .&é0-IV٣²", min_size=1, max_size=30), st.sampled_from(["en", "de", "zh", "xx"]))
def test_any_phrase_has_few_spoken_forms(text, language):
    assert len(spoken_forms(text, language)) <= 16


def test_a_saved_block_holds_its_list_and_no_interpolation():
    phrases, options = PhraseList(["${HOME}", ANA]), Options(strength=1.5)
    block = write_block(phrases, options)
    assert "$" not in str(block)
    read_phrases, read_options = read_block(block)
    assert (list(read_phrases), read_options) == (list(phrases), options)


def test_a_block_of_format_1_still_opens():
    block = {
        "strength": 2,
        "saved_phrases": '{"format": 1, "phrases": ["Bo 52", '
        '{"phrase": "Ana, PhD", "weight": 2.5, "sounds_like": ["ah na"]}]}',
    }
    assert list(read_block(block)[0]) == [BO, ANA]


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [("strenght", 1, 'mean "strength"'), ("strength", -1, "from 0 up"), ("verify", "no", "true or false")],
)
def test_bad_options(key, value, cause):
    with pytest.raises(EarmarkError, match=cause):
        read_block({key: value})
