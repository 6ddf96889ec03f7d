"""Show what a list changed in a recording, and why a phrase was missed."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earmark.cli.arguments import add_model, add_phrases, load_model, read_phrases
from earmark.errors import EarmarkError
from earmark.phrases import Phrase, PhraseList
from earmark.transcript import Match


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", type=Path)
    parser.add_argument("--expect", action="append", default=[], metavar="PHRASE", help="one that was spoken")
    add_phrases(parser, required=True)
    add_model(parser)


def run(arguments: argparse.Namespace) -> None:
    from earmark.evaluation.repeats import encoding_once

    if not arguments.audio.exists():
        raise EarmarkError(f"{arguments.audio}: no such file")
    phrases, expected = read_phrases(arguments), [Phrase(text) for text in arguments.expect]
    recognizer = load_model(arguments)
    with encoding_once(recognizer):
        plain, biased = (recognizer.transcribe(arguments.audio, listed) for listed in (None, phrases))
        lines = [f"Without the list: {plain.text}", f"With the list:    {biased.text}", ""]
        lines += [_change(match, plain) for match in biased.matches] or ["No listed phrase was written."]
        for phrase in expected:
            lines += ["", *_expectation(recognizer, arguments.audio, phrases, phrase)]
    print("\n".join(lines), file=arguments.stdout)


def _change(match: Match, plain: Any) -> str:
    """A beam search may have written the phrase itself, so the plain transcript tells what was there."""
    before = match.replaced
    if match.confidence == 1 and match.start is not None and match.end is not None and before not in plain.text:
        before = " ".join(word.text for word in plain.words if match.start <= (word.start + word.end) / 2 <= match.end)
    change = f"{match.phrase}, right without the list" if before == match.phrase else f'"{before}" -> {match.phrase}'
    return f"{_at(match.start):>10}  {change}  (confidence {match.confidence:.2f})"


def _expectation(recognizer: Any, audio: Path, phrases: PhraseList, wanted: Phrase) -> Iterator[str]:
    from earmark.evaluation.explanation import explain_miss

    listed = next((phrase for phrase in phrases if phrase.text.casefold() == wanted.text.casefold()), None)
    if not listed:
        yield f"{wanted.text} is not in the list. With it added:"
    phrase, phrases = listed or wanted, phrases if listed else phrases + wanted
    if found := [match for match in recognizer.transcribe(audio, phrases).matches if match.phrase == phrase.text]:
        yield f"{phrase.text} was written, at {', '.join(_at(match.start) for match in found)}."
        return
    explanation = explain_miss(recognizer, audio, phrases, phrase)
    if not explanation:
        yield f"{phrase.text} came close nowhere: no words were heard, the search is off, or the model cannot spell it."
        return
    miss, time, weight, sounds_like = explanation
    reason = (
        f"lost by {-miss.gain:.1f} nats"
        if miss.gain <= 0
        else "lost to another phrase, or is an everyday word or too unlike it"
    )
    yield f'{phrase.text} came closest at {_at(time)}, where the model heard "{miss.heard}", and {reason}.'
    yield f"  A weight of {weight:g} would have won." if weight else "  No weight would have won."
    if sounds_like:
        yield f'  sounds_like "{sounds_like}" would have won.'


def _at(time: float | None) -> str:
    return "an unknown time" if time is None else f"{time:.2f} s"
