import contextlib
import datetime
import io
import json
import zipfile

import openpyxl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from earmark import EarmarkError, Phrase, PhraseList
from earmark.errors import EarmarkWarning
from earmark.phrases.files import TEXT_FORMATS, workbooks
from earmark.phrases.files.lines import read_typed
from earmark.phrases.files.records import to_entries


def read(tmp_path, name, content, form=None):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(PhraseList.from_file(path, form))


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
        ("sherpa", "Oslo:3\nLima:1\nJohn 3:16\n", [Phrase("Oslo", 1.5), Phrase("Lima", 0.5), Phrase("John 3:16")]),
        ("text", "- a | b, c, d, e\n", [Phrase("- a | b, c, d, e")]),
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


IN_DOUBT = [("Wałęsa", "cp1250"), ("Dvořák", "cp1250"), ("Юрий", "cp1251"), ("Şahin", "cp1254"), ("山田", "cp932")]
IN_DOUBT += [("Siobhán", "mac_roman"), ("José", "cp850"), ("Peña", "cp1252")]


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
        ("a.ods", "PK", "save it as CSV"),
        *(("a.txt", text.encode(page), "save it as UTF-8") for text, page in IN_DOUBT),
        ("a.csv", "Name,Value\nOslo,3\n", 'both "Name" and "Value"'),
        ("a.csv", "term,keywords\nOslo,city\n", 'both "term" and "keywords"'),
        ("a.json", '[{"name": "Oslo", "text": "A city"}]', "entry 1: both"),
        ("a.csv", "name,sku,weight\nKayak,7,20\n", "what a thing weighs"),
        ("a.csv", "name,weight\nKayak,20000\n", "line 2: .* what a thing weighs"),
        ("a.json", '[{"name": "Kayak", "price": 9, "weight": 20}]', "what a thing weighs"),
        ("a.csv", "Pages,Apple\nWord,Microsoft\nWriter,TDF\n", "line 1: more cells"),
        ("a.csv", "Word,Microsoft\nVisio,Microsoft\n", "line 1: more cells"),
        ("a.csv", "Pages\nWord,Microsoft\n", "line 2: more cells"),
        ("a.csv", "phrase,wieght\nOslo,2\n", 'did you mean "weight"'),
        ("a.yaml", "- {phrase: Oslo, sounds_lke: [ozlo]}", "sounds_lke"),
        ("a.json", '{"terms": ["Oslo"], "avoid": ["Bergen"]}', 'is "avoid" a list of phrases'),
        ("a.json", '{"a": {"terms": ["Oslo"]}, "b": {"towns": ["Bergen"]}}', 'is "towns" a list of phrases'),
        ("a.txt", "Oslo, Bergen\n", "one phrase or several"),
        ("a.txt", "Oslo\nLima, Quito, Cali, Cusco\n", "line 2: is this one phrase or several"),
        ("a.txt", "Oslo\nNguyen | win\n", "line 2: what does"),
        ("a.txt", "Oslo\t2\n", "what does"),
        ("a.md", "- cloud -> Claude\n", "what does '->'"),
        ("a.txt", "Oslo:2.0\nLima:3\n", '"sherpa"'),
        ("a.vcf", "BEGIN:VCARD\nFN:Ana\n", "not a vCard"),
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
    *("null", "name", "aliases", "First Name", "Last Name", "DisplayAs", "BEGIN:VCARD\n", "END:VCARD\n", "N:", "ORG:"),
    *("1. ", "\n|-|\n", "$DAY"),
    *'\n\t ,;:"[]{}-_#@|&*!?.',
]
documents = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(FRAGMENTS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FRAGMENTS[:6]), inner, max_size=3),
)


@pytest.mark.parametrize("reader", [*TEXT_FORMATS.values(), read_typed])
@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join) | documents.map(json.dumps) | documents.map(yaml.dump))
def test_any_text_gives_tidy_phrases_or_an_error_of_ours(reader, text):
    with contextlib.suppress(EarmarkError):
        assert all(phrase.text == phrase.text.strip() != "" for phrase in PhraseList(to_entries(reader(text))))


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


VCARDS = """BEGIN:VCARD
VERSION:2.1
N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:M=C3=BCller;Zo=C3=AB;;Dr.;
FN:Müller, Zoë
END:VCARD
BEGIN:VCARD
VERSION:4.0
FN:
ORG:Acme;Sales
END:VCARD
BEGIN:VCARD
VERSION:3.0
FN:+47 555 0100
END:VCARD
"""
ZOE = ["Zoë Müller", "Acme"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "Title,First Name,Last Name,Company,Keywords\nDr.,Zoë,Müller,Initech,VIP\n,,,Acme,\n,,,,x\n", ZOE),
        ("a.csv", "Name,Given Name,Family Name,Organization 1 - Name\nx,Zoë,Müller,\n,z@example.org,,Acme\n", ZOE),
        ("a.txt", "Vorname;Nachname;Firma\nZoë;Müller;\n;;Acme\n", ZOE),
        ("a.vcf", VCARDS, ZOE),
        ("contacts", VCARDS.replace("VCARD\n", "VCARD \n  \n"), ZOE),
        ("a.csv", "About,Values\nphrase,weight\nZoë Müller,1\nAcme,1\n", ZOE),
        ("a.xlsx", workbook(a=[["Staff"], [], ["Notes", "Name"], ["x", "Zoë Müller"]], b=[["term"], ["Acme"]]), ZOE),
        ("a.xlsx", workbook(a=[["Oslo"], [747], [2.5]], hidden=[["Bergen"]]), ["Oslo", "747", "2.5"]),
        ("a.json", '{"people": ["Zoë Müller", " ", null], "notes": [], "brands": [{"name": "Acme"}]}', ZOE),
        ("a.json", '{"additional_vocab": ["Oslo"], "punctuation": {"permitted_marks": ["."]}}', ["Oslo"]),
        ("a.txt", "• Zoë Müller\n  2) Acme\n", ZOE),
        ("a.txt", "9. Zoë Müller\n10. Acme\n", ZOE),
        ("a.txt", "1. FC Köln\n1. FC Nürnberg\n-20 degrees\n", ["1. FC Köln", "1. FC Nürnberg", "-20 degrees"]),
        ("a.md", "Staff\n=====\n\n- [x] **Zoë** Müller\n  1. [Acme](https://example.org)\n", ZOE),
        ("a.md", "| Notes | Term |\n|-|-|\n| a | `Zoë Müller` |\n| b | Acme |\n", ZOE),
        ("a.txt", "Zoë Müller, Acme; 10,000 Maniacs,\n", [*ZOE, "10,000 Maniacs"]),
        ("a.txt", "Acme, Inc.\n", ["Acme, Inc."]),
        ("a.txt", "Crosby, Stills, Nash\npython:3.12\n", ["Crosby, Stills, Nash", "python:3.12"]),
        ("a.txt", "Zoë Müller :2.0\nAcme :2.0\n", ZOE),
        ("a.txt", "Phrase\tIPA\tDisplayAs\nZoe-Muller\t\tZoë Müller\nAcme\t\t\n", ZOE),
        ("a.csv", "phrase,name,height\nZoë Müller,x,170\nAcme,y,\n", ZOE),
    ],
    ids=lambda value: str(value)[:24],
)
def test_lists_as_people_keep_them(tmp_path, name, content, expected):
    assert read(tmp_path, name, content) == [*map(Phrase, expected)]


def test_every_way_to_say_a_phrase_is_kept(tmp_path):
    entry, expected = {"phrase": "Nguyen", "aliases": ["win"], "pronunciation": "nwen"}, ("win", "nwen")
    assert (
        read(tmp_path, "a.json", json.dumps([entry]))[0].sounds_like == PhraseList([entry])[0].sounds_like == expected
    )
    contacts = "First Name,Last Name,Phonetic First Name\nNiamh,Byrne,Neev\n花子,山田,\n"
    assert read(tmp_path, "a.csv", contacts) == [Phrase("Niamh Byrne", 1, ["Neev Byrne"]), Phrase("山田花子")]


def test_a_workbook_that_is_in_doubt_or_too_large_is_refused(tmp_path, monkeypatch):
    with pytest.raises(EarmarkError, match='sheet "b": is it a list'):
        read(tmp_path, "a.xlsx", workbook(a=[["term"], ["Oslo"]], b=[["Ask Ana first"]]))
    with pytest.raises(EarmarkError, match="line 2: Excel has made 2024-09-02"):
        read(tmp_path, "a.xlsx", workbook(a=[["BRCA1"], [datetime.date(2024, 9, 2)]]))
    monkeypatch.setattr(workbooks, "MAX_UNPACKED", 1000)
    with pytest.raises(EarmarkError, match="unpacks to more"):
        read(tmp_path, "a.xlsx", workbook(a=[["Oslo"]]))


@given(st.data())
def test_a_damaged_workbook_gives_phrases_or_an_error_of_ours(data):
    whole, damaged = zipfile.ZipFile(io.BytesIO(SMALL_WORKBOOK)), io.BytesIO()
    victim = data.draw(st.sampled_from(whole.namelist()))
    with zipfile.ZipFile(damaged, "w") as archive:
        for name in whole.namelist():
            content = bytearray(whole.read(name))
            if name == victim:
                content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.sampled_from(b'<>"9An\0'))
            archive.writestr(name, content)
    with contextlib.suppress(EarmarkError):
        assert len(PhraseList(to_entries(workbooks.read_workbook(damaged.getvalue())))) <= 2


SMALL_WORKBOOK = workbook(a=[["term", "weight"], ["Oslo", 2]])


@pytest.mark.parametrize(
    ("content", "expected", "warning"),
    [
        ("# nothing yet\n", [], "holds no phrase"),
        ("phrase,weight\nOslo,0\n", [], "holds no phrase"),
        ("gate $OOV_CLASS_DIGIT_SEQUENCE\n$TSLA\nto ${towns}\n", ["$TSLA"], "class token"),
    ],
)
def test_what_is_left_out_gets_a_warning(tmp_path, content, expected, warning):
    with pytest.warns(EarmarkWarning, match=warning):
        assert read(tmp_path, "a.txt", content) == [*map(Phrase, expected)]
