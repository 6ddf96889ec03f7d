"""Runs systems under the protocol of "How to Recognize New Words" (arXiv 2608.05759), resumably and in parallel."""

import json
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from earmark.errors import PromptTooLongError
from earmark.evaluation.metrics import Tally
from earmark.evaluation.protocol import with_lists
from earmark.evaluation.repeats import changed_options, encoding_once
from earmark.evaluation.scoring import score_texts
from earmark.io.journal import Journal
from earmark.io.manifest import Row
from earmark.io.storage import model_stamps, stamp
from earmark.phrases import PhraseList, Phrases
from earmark.recognizer import Recognizer, load

ROWS_PER_JOB = 10
ORDERS = ("first", "last")  # where the right words stand in a prompt that is not sorted


class Condition(NamedTuple):
    right_words: bool
    distractors: int
    order: str = "alphabetical"
    is_given: bool = False  # the user's own list, in the place of a built one


NO_LIST, GIVEN_LIST = Condition(False, 0), Condition(True, 0, is_given=True)


class Result(NamedTuple):
    texts: list[str]
    tallies: list[Tally]
    seconds: float  # for each utterance, with the encoder's pass


class Job(NamedTuple):
    """Some rows under every condition, so that each is encoded once."""

    system: str  # the arguments of `earmark.load`, as JSON
    model_stamps: list[Any]
    given: str  # the entries of the user's own list, as JSON
    conditions: list[Condition]
    rows: list[tuple[str, dict[str, Any], list[list[str]]]]  # audio, its span, and a list for each condition

    def inputs(self) -> list[Any]:
        return [self, [stamp(Path(audio)) for audio, *_ in self.rows]]


def build_conditions(
    rows: Sequence[Row], sizes: Sequence[int], seed: int, pool: Iterable[str], order_experiment: bool
) -> dict[Condition, list[Row]]:
    """With no sizes, there is only the one with no list."""
    pool = list(pool)
    wanted = [Condition(right, size) for right in (False, True) for size in sorted({0, *sizes}) if sizes or not right]
    listed = {
        condition: with_lists(rows, condition.distractors, condition.right_words, seed, pool) for condition in wanted
    }
    size = next((size for size in sorted(sizes) if size), 0)
    for order in ORDERS if order_experiment and sizes else ():
        listed[Condition(True, size, order)] = [_ordered(row, order) for row in listed[Condition(True, size)]]
    return listed


def compare(
    systems: dict[str, dict[str, Any]],
    listed: dict[Condition, list[Row]],
    given: PhraseList,
    folder: Path,
    run_all: Callable[[list[Job]], Iterable[tuple[int, Any]]],
) -> dict[str, dict[Condition, Result]]:
    """`run_all` gives each job's place with what `run_job` returns for it, in any order. `folder` keeps those."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = [
        (str(same[0].audio().absolute()), same[0].span(), [row.strings("phrases") for row in same])
        for same in zip(*listed.values(), strict=True)
    ]
    starts, entries = range(0, len(rows), ROWS_PER_JOB), json.dumps(given.to_json())
    stamps = {name: model_stamps(system) for name, system in systems.items()}
    jobs = [
        Job(json.dumps(system), stamps[name], entries, [*listed], rows[i : i + ROWS_PER_JOB])
        for name, system in systems.items()
        for i in starts
    ]
    journal = Journal(folder / "journal")
    done = dict(journal.resumed([job.inputs() for job in jobs], lambda numbers: run_all([jobs[i] for i in numbers])))
    outputs = (done[number] for number in range(len(jobs)))
    return {name: dict(_results([row for _ in starts for row in next(outputs)], listed, given)) for name in systems}


def run_job(job: Job) -> list[list[tuple[str, float] | None]]:
    """For each row and condition, the text and its seconds. None where the list does not fit the prompt."""
    recognizer, outputs = _load(job.system), []
    for audio, span, lists in job.rows:
        with encoding_once(recognizer):
            first = _transcribe(recognizer, audio, span, NO_LIST, [])
            timed = [
                _transcribe(recognizer, audio, span, condition, _read(job.given) + own if condition.is_given else own)
                for condition, own in zip(job.conditions, lists, strict=True)
            ]
        assert first and timed[0]  # neither has a list
        encoding = max(first[1] - timed[0][1], 0)
        outputs.append([each and (each[0], each[1] + encoding) for each in timed])
    return outputs


def _transcribe(
    recognizer: Recognizer, audio: str, span: dict[str, Any], condition: Condition, phrases: Phrases
) -> Any:
    start = time.perf_counter()
    try:
        with changed_options(recognizer, prompt_order="given" if condition.order in ORDERS else "alphabetical"):
            return recognizer.transcribe(audio, phrases, **span).text, time.perf_counter() - start
    except PromptTooLongError:
        if not phrases:
            raise
        return None


@lru_cache(maxsize=1)
def _load(system: str) -> Recognizer:
    return load(**json.loads(system))


@lru_cache(maxsize=1)
def _read(entries: str) -> PhraseList:
    return PhraseList(json.loads(entries))


def _results(
    outputs: list[Any], listed: dict[Condition, list[Row]], given: PhraseList
) -> Iterator[tuple[Condition, Result]]:
    for (condition, rows), timed in zip(listed.items(), zip(*outputs, strict=True), strict=True):
        if all(timed):
            texts, seconds = map(list, zip(*timed, strict=True))
            tallies = score_texts(rows, texts, given if condition.is_given else PhraseList())
            yield condition, Result(texts, tallies, sum(seconds) / len(seconds))


def _ordered(row: Row, order: str) -> Row:
    right = row.strings("keywords")
    others = [phrase for phrase in row.strings("phrases") if phrase not in right]
    random.Random(row.string("text")).shuffle(others)
    return Row(
        {**row.fields, "phrases": right + others if order == "first" else others + right}, row.manifest, row.line
    )
