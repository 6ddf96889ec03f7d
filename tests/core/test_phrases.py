import contextlib
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from earmark import EarmarkError, Options, Phrase, PhraseList
from earmark.integration.block import read_block, write_block
from earmark.phrases import phrase_list
from earmark.phrases.files import FORMATS
from earmark.phrases.files.records import to_entries
from earmark.phrases.spoken import spoken_forms


def read(tmp_path, name, content, form=None):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(PhraseList.from_file(path, form))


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
    "entry", [{"phrase": "a", "weight": -1}, {"phrase": "a", "weight": float("nan")}, {"w": 1}, 7, "x" * 501]
)
def test_bad_entries_are_refused(entry):
    with pytest.raises(EarmarkError):
        PhraseList([entry])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_as_editors_save_it(tmp_path, encoding, newline):
    text = newline.join(["# people", "Zoë Müller ", "", "\tAirbus\xa0380", "F#", "#1 Crush"])
    assert [phrase.text for phrase in read(tmp_path, "a.txt", text.encode(encoding))] == [
        "Zoë Müller",
        "Airbus 380",
        "F#",
        "#1 Crush",
    ]


def test_phrases_are_composed_and_lose_invisible_ends(tmp_path):
    assert read(tmp_path, "a.txt", "\u200bZoe\u0308\u200e\n\u200b\n") == [Phrase("Zoë")]


ANA, BO = Phrase("Ana, PhD", 2.5, ["ah na"]), Phrase("Bo 52")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'phrase,weight,sounds_like\n"Ana, PhD",2.5,ah na\nBo 52,,\n'),
        ("a.CSV", "Staff;;;\n;;;\nNotes;Sounds like;Term;Weight\nx;ah na;Ana, PhD;2,5\n;;;\n;;Bo 52\n"),
        ("a.csv", "sep=|\nword|weight|pronunciation\nAna, PhD|2.5|ah na\nBo 52\n"),
        ("a.txt", "term\tweight\tsounds like\nAna, PhD\t2.5\tah na\nBo 52\nTotal\t2.5\n"),
        ("a.tsv", "```csv\nphrase;weight;sounds_like\nAna, PhD;2.5;ah na\nBo 52\n```\n"),
        ("a.tsv", "Phrases\tWeight\tsoundsLike\nAna, PhD\t2.5\tah na\nBo 52\t\t\n"),
        ("a.json", '[{"phrase": "Ana, PhD", "weight": 2.5, "sounds_like": ["ah na"], "id": 1}, "Bo 52"]'),
        (
            "a.json",
            '{"a": {"additional_vocab": [{"content": "Ana, PhD", "weight": 2.5, "sounds_like": "ah na"}, "Bo 52"]}}',
        ),
        ("a.jsonl", '{"phrase": "Ana, PhD", "weight": 2.5, "sounds_like": ["ah na"]}\n"Bo 52"\n'),
        ("a.yml", "phrases:\n- {phrase: 'Ana, PhD', weight: 2.5, sounds_like: [ah na]}\n- Bo 52\n"),
    ],
)
def test_every_format_gives_the_same_list(tmp_path, name, content):
    assert read(tmp_path, name, content) == [ANA, BO]


@pytest.mark.parametrize(
    ("form", "content", "expected"),
    [
        ("csv", 'Oslo\n"Rio, RJ"\nWord\n', [Phrase("Oslo"), Phrase("Rio, RJ"), Phrase("Word")]),
        ("yaml", "- yes\n- 1.10\n- null\n", [Phrase("yes"), Phrase("1.10"), Phrase("null")]),
        (
            "json",
            '{"phrases": [{"value": "a", "boost": 4}, {"value": "b", "boost": 12}, "c"]}',
            [Phrase("a", 0.5), Phrase("b", 1.5), Phrase("c")],
        ),
        ("nemo", "gpu_gpu_g p u\n\nnvlink\n", [Phrase("gpu", sounds_like=["g p u"]), Phrase("nvlink")]),
        ("sherpa", "▁HE LLO ▁YOU :3 #0.2\nn ǐ :1 @你\n", [Phrase("HELLO YOU", 1.5), Phrase("你", 0.5)]),
        ("funasr", "通义 30\nred hat 10\nplain\n", [Phrase("通义", 1.5), Phrase("red hat", 0.5), Phrase("plain")]),
        (
            "amazon",
            "Phrase,SoundsLike,IPA,DisplayAs\nSan-Jose,,,\nI.B.M.,,,IBM\nLoki,low-key,,\n",
            [Phrase("San Jose"), Phrase("IBM"), Phrase("Loki", 1, ["low key"])],
        ),
    ],
)
def test_each_formats_own_rules(tmp_path, form, content, expected):
    assert read(tmp_path, "list", content, form) == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "phrase,weight\na,1\n\nb,much\n", 'a.csv, line 4: weight "much" is not a number'),
        ("a.tsv", "weight\n2\n", 'no column "phrase"'),
        ("a.csv", "Boeing,747\n", "line 1: more cells"),
        ("a.csv", 'phrase\na\n"b\nc\n', "line 3: a quote"),
        ("a.csv", "phrase;weight\na;1,000\n", "decimal or thousands"),
        ("a.csv", "phrase,weight\n,2\n", "line 2"),
        ("a.json", '["a", ', "a.json, line 1: not JSON"),
        ("a.json", '{"phrases": ["a"], "phrases": ["b"]}', "twice"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.yaml", "[" * 100_000, "nest"),
        ("a.yaml", "- Mission: Impossible\n", "entry 1"),
        ("a.yaml", "- &a [x]\n- *a\n", "line 2"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\x0d\x81\xff", "not a text file"),
        ("a.xlsx", "PK", "save it as CSV"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(EarmarkError, match=cause):
        read(tmp_path, name, content)


FRAGMENTS = [
    "phrase",
    "phrases",
    "weight",
    "boost",
    "sounds_like",
    "a",
    "é",
    "1",
    "-1",
    "1e999",
    "null",
    *'\n\t ,;:"[]{}-_#@|&*!?.',
]
documents = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(FRAGMENTS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FRAGMENTS[:6]), inner, max_size=3),
)


@pytest.mark.parametrize("form", FORMATS)
@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join) | documents.map(json.dumps) | documents.map(yaml.dump))
def test_any_text_gives_tidy_phrases_or_an_error_of_ours(form, text):
    with contextlib.suppress(EarmarkError):
        assert all(phrase.text == phrase.text.strip() != "" for phrase in PhraseList(to_entries(FORMATS[form](text))))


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
