from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from earmark.io.cues import cues
from earmark.io.subtitles import to_subtitles
from earmark.transcript import Match, TimedWord, Transcript


def spoken(text, seconds, phrases=()):
    spans = [(text.index(phrase), text.index(phrase) + len(phrase)) for phrase in phrases]
    matches = [Match(phrase, None, None, 1, phrase, phrase, span) for phrase, span in zip(phrases, spans, strict=True)]
    return Transcript(text, tuple(matches)).within(seconds)


def test_subtitles_break_at_pauses_and_keep_text_as_text():
    words = TimedWord("AT&T", 0.5, 1), TimedWord(r"<b>{\i1}\N", 1, 1.25), TimedWord("later", 3661, 3662)
    found = list(cues(Transcript(" ".join(word.text for word in words), words=words)))
    vtt, srt = (to_subtitles(found, form) for form in ("vtt", "srt"))
    assert vtt.replace("\u2060", "").split("\n\n") == [
        "WEBVTT",
        "1\n00:00:00.500 --> 00:00:01.250\nAT&amp;T &lt;b&gt;{\\i1}\\N",
        "2\n01:01:01.000 --> 01:01:02.000\nlater",
    ]
    assert srt.startswith("1\n00:00:00,500 --> 00:00:01,250\nAT&T <\u2060b>{\u2060\\\u2060i1}\\\u2060N\n\n2\n")


def test_cues_and_lines_end_at_punctuation_and_not_in_a_phrase():
    text = "We asked Dr. Okonkwo about it, and she wrote back at once. Then the Royal Society of Chemistry wrote too."
    assert [cue.lines for cue in cues(spoken(text, 8, ["Royal Society of Chemistry"]))] == [
        ["We asked Dr. Okonkwo about it,", "and she wrote back at once."],
        ["Then the Royal Society of Chemistry", "wrote too."],
    ]


def test_chinese_gets_short_cues():
    text = "今天我们来讨论一下这个项目的进展情况，然后请大家发表自己的意见。"
    text += "下个月我们要去北京大学参加一个很重要的国际会议。"
    found = list(cues(spoken(text, 20, ["北京大学"])))
    lines = [line for cue in found for line in cue.lines]
    assert "".join(lines) == text
    assert max(map(len, lines)) <= 16
    assert max(cue.end - cue.start for cue in found) <= 7
    assert any("北京大学" in line for line in lines)
    assert not any(line[0] in "，。" for line in lines)


@given(
    st.lists(st.sampled_from(["a", "the", "station,", "end.", "extraordinarily", "New York City"])), st.floats(1, 90)
)
def test_every_word_is_shown_once_in_two_short_lines(words, seconds):
    text = " ".join(words)
    found = list(cues(spoken(text, seconds, {"New York City"} & set(words)), "[0] "))
    lines = [line for cue in found for line in cue.lines]
    assert " ".join(lines).replace("[0] ", "") == text
    assert all(len(cue.lines) <= 2 for cue in found)
    assert all(len(line) <= 42 for line in lines)
    assert all(earlier.end <= later.start for earlier, later in pairwise(found))
    assert "York" not in text or "New York City" in next(line for line in lines if "New" in line)
