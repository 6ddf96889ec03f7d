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
    if not arguments.audio.exists():
        raise EarmarkError(f"{arguments.audio}: no such file")
    phrases, expected = read_phrases(arguments), [Phrase(text) for text in arguments.expect]
    recognizer = load_model(arguments)
    drafts = list(recognizer.drafts(arguments.audio, phrases))
    transcript, options = recognizer.write(drafts, phrases), recognizer.backend.attachment.options
    lines, had = [f"Without the list: {transcript.draft}"], "right without the list"
    if options.prompt or options.adapter or any(draft.steered for _, draft in drafts):  # the list reached the draft
        plain = recognizer.transcribe(arguments.audio).text
        lines, had = [f"Without the list: {plain}", f"First pass:       {transcript.draft}"], "from the first pass"
    lines += [f"With the list:    {transcript.text}", ""]
    lines += [_change(match, had) for match in transcript.matches] or ["No listed phrase was written."]
    for phrase in expected:
        lines += ["", *_expectation(recognizer, drafts, phrases, phrase)]
    print("\n".join(lines), file=arguments.stdout)


def _change(match: Match, had: str) -> str:
    if match.replaced == match.text:
        return f"{_at(match.start):>10}  {match.text}, {had}"
    how = "respelled" if match.confidence == 1 else f"confidence {match.confidence:.3f}"
    return f'{_at(match.start):>10}  "{match.replaced}" -> {match.text}  ({how})'


def _expectation(recognizer: Any, drafts: list[Any], phrases: PhraseList, wanted: Phrase) -> Iterator[str]:
    from earmark.evaluation.explanation import Explainer

    listed = next((phrase for phrase in phrases if phrase.text.casefold() == wanted.text.casefold()), None)
    if not listed:
        yield f"{wanted.text} is not in the list. With it added:"
    phrase, phrases = listed or wanted, phrases if listed else phrases + wanted
    if found := [match for match in recognizer.write(drafts, phrases).matches if match.phrase == phrase.text]:
        yield f"{phrase.text} was written, at {', '.join(_at(match.start) for match in found)}."
        return
    explainer = Explainer(recognizer, drafts, phrases)
    obstacle = explainer.obstacle(phrase)
    if obstacle or not (miss := explainer.closest(phrase)):
        yield f"{phrase.text} was not written: {obstacle or 'the model heard no speech'}."
        return
    heard = f'where the model heard "{miss.edit.replaced}"'
    yield f"{phrase.text} came closest at {_at(miss.time)}, {heard}, {explainer.reason(miss)}."
    weight, form = explainer.winning_weight(phrase, miss), explainer.winning_form(phrase, miss)
    yield f"  A weight of {weight:g} would have won." if weight else "  No weight would have won."
    if form:
        yield f'  sounds_like "{form}" would have won.'


def _at(time: float | None) -> str:
    return "an unknown time" if time is None else f"{time:.2f} s"
