"""Error rates, as in Le et al. 2021 (arXiv 2104.02194), on jiwer's alignments.

B-WER counts the errors on the words of keywords, and U-WER those on all other words. An inserted word counts
toward B-WER if it is a keyword of one word, or completes a longer one.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields

import jiwer

from earmark.evaluation.words import split_words

Words = tuple[str, ...]
RATES = {
    "wer": ("errors", "words"),
    "uwer": ("other_errors", "other_words"),
    "bwer": ("keyword_errors", "keyword_words"),
    "kmr": ("misses", "keywords"),
    "cer": ("character_errors", "characters"),
}


@dataclass
class Tally:
    """The counts of one utterance, or their sum. The counters hold phrases."""

    keyword_words: int = 0
    keyword_errors: int = 0
    other_words: int = 0
    other_errors: int = 0
    characters: int = 0
    character_errors: int = 0
    found: Counter[str] = field(default_factory=Counter)
    missed: Counter[str] = field(default_factory=Counter)
    falsely_accepted: Counter[str] = field(default_factory=Counter)
    wrong_places: frozenset[int] = frozenset()  # of the words said; a sum has none

    @property
    def words(self) -> int:
        return self.keyword_words + self.other_words

    @property
    def errors(self) -> int:
        return self.keyword_errors + self.other_errors

    @property
    def misses(self) -> int:
        return self.missed.total()

    @property
    def keywords(self) -> int:
        return self.found.total() + self.missed.total()

    @classmethod
    def sum(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            for name in _COUNTS:
                count = getattr(total, name)
                count += getattr(tally, name)
                setattr(total, name, count)
        return total

    def figures(self) -> dict[str, float | None]:
        """Rates in percent, with None for one that has nothing to count, and then counts."""
        parts = {key: (getattr(self, errors), getattr(self, total)) for key, (errors, total) in RATES.items()}
        rates = {key: 100 * errors / total if total else None for key, (errors, total) in parts.items()}
        found, accepts = self.found.total(), self.falsely_accepted.total()
        wholes = {"precision": found + accepts, "recall": self.keywords, "f": (found + accepts + self.keywords) / 2}
        rates |= {key: 100 * found / whole if whole else None for key, whole in wholes.items()}
        return {**rates, "false_accepts": accepts, "keywords": self.keywords, "words": self.words}


_COUNTS = [count.name for count in fields(Tally) if count.name != "wrong_places"]


class PhraseSet:
    """Finds phrases among words."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self.phrases = {tuple(split_words(phrase)) for phrase in phrases} - {()}
        self.lengths = sorted({len(phrase) for phrase in self.phrases}, reverse=True)

    def spans(self, words: Words) -> Iterator[range]:
        """The longest that starts at each word, unless it lies within an earlier one."""
        reached = 0
        for start in range(len(words)):
            stops = (start + n for n in self.lengths if start + n <= len(words))
            stop = next((stop for stop in stops if words[start:stop] in self.phrases), 0)
            if stop > reached:
                reached = stop
                yield range(start, stop)


def tally(text: str, prediction: str, keywords: Sequence[str], listed: Sequence[PhraseSet] = ()) -> Tally:
    """Count one utterance. A false accept is a `listed` phrase that was written and is not among the keywords."""
    said, heard, wanted = tuple(split_words(text)), tuple(split_words(prediction)), PhraseSet(keywords)
    wrong_said, wrong_heard, inserted = wrong_words(said, heard)
    spoken = list(wanted.spans(said))
    biased = {i for span in spoken for i in span}
    counts = Tally(keyword_words=len(biased), other_words=len(said) - len(biased), wrong_places=frozenset(wrong_said))
    counts.keyword_errors = len(wrong_said & biased) + len(inserted & {i for span in wanted.spans(heard) for i in span})
    counts.other_errors = len(wrong_said) + len(inserted) - counts.keyword_errors
    for span in spoken:
        (counts.found if wrong_said.isdisjoint(span) else counts.missed)[" ".join(said[span.start : span.stop])] += 1
    for span in {span for phrases in listed for span in phrases.spans(heard)}:
        if not wrong_heard.isdisjoint(span) and heard[span.start : span.stop] not in wanted.phrases:
            counts.falsely_accepted[" ".join(heard[span.start : span.stop])] += 1
    characters = jiwer.process_characters(" ".join(said), " ".join(heard))
    counts.characters = len(" ".join(said))
    counts.character_errors = characters.substitutions + characters.deletions + characters.insertions
    return counts


def fixed_and_broken(tallies: Sequence[Tally], baseline: Sequence[Tally]) -> dict[str, int]:
    """The words said that became right, and those that were right and no longer are. A net rate hides the second."""
    pairs = [(now.wrong_places, before.wrong_places) for now, before in zip(tallies, baseline, strict=True)]
    return {
        "fixed": sum(len(before - now) for now, before in pairs),
        "broken": sum(len(now - before) for now, before in pairs),
    }


def wrong_words(said: Words, heard: Words) -> tuple[set[int], set[int], set[int]]:
    """The positions of the words said that were not heard, of those heard that were not said, and of insertions."""
    wrong_said, wrong_heard, inserted = set[int](), set[int](), set[int]()
    for chunk in jiwer.process_words(" ".join(said), " ".join(heard)).alignments[0]:
        if chunk.type != "equal":
            wrong_said.update(range(chunk.ref_start_idx, chunk.ref_end_idx))
            wrong_heard.update(range(chunk.hyp_start_idx, chunk.hyp_end_idx))
        if chunk.type == "insert":
            inserted.update(range(chunk.hyp_start_idx, chunk.hyp_end_idx))
    return wrong_said, wrong_heard, inserted


def shortlist_figures(rows: Sequence[tuple[Sequence[str], Sequence[str]]]) -> dict[str, float]:
    """From each row's keywords and the phrases kept for it: recall and precision in percent, and the mean kept."""
    pairs = [(PhraseSet(keywords).phrases, PhraseSet(kept).phrases) for keywords, kept in rows]
    right, spoken, kept = (
        sum(counts) for counts in zip(*((len(a & b), len(a), len(b)) for a, b in pairs), strict=True)
    )
    return {"recall": 100 * right / max(spoken, 1), "precision": 100 * right / max(kept, 1), "kept": kept / len(rows)}
