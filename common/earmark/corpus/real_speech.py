"""Recorded speech in the corpus's form. An adapter that hears only synthetic voices learns the voices."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from earmark.audio import read_audio, write_audio
from earmark.corpus.entities import unspoken
from earmark.corpus.speech import SAMPLE_RATE
from earmark.evaluation.protocol import with_keywords
from earmark.io.journal import Journal
from earmark.io.manifest import Row
from earmark.io.storage import digest, stamp, write_whole

NEGATIVES = 100  # for each row


def write_real_speech(rows: Sequence[Row], manifest: Path) -> None:
    """Rows without keywords get their rare words. The hard negatives are other rows' keywords."""
    rows, folder, lines = with_keywords(rows), manifest.with_suffix(""), []
    folder.mkdir(parents=True, exist_ok=True)
    every, draw = sorted({keyword for row in rows for keyword in row.strings("keywords")}), random.Random(0)
    journal = Journal(folder / "journal")
    for row in rows:
        source, text = [row.audio().resolve(), stamp(row.audio()), row.span()], row.string("text")
        audio = folder / f"{digest(source)}.flac"
        if journal.get(source) is None:
            samples = read_audio(row.audio(), SAMPLE_RATE, **row.span())
            write_audio(audio, samples, SAMPLE_RATE)
            journal.put(source, len(samples) / SAMPLE_RATE)
        drawn = draw.sample(every, min(NEGATIVES, len(every)))
        facts = {
            "audio_filepath": f"{folder.name}/{audio.name}",
            "duration": journal.get(source),
            "text": text,
        }
        negatives = unspoken(drawn, text)
        lines.append(json.dumps({**facts, "keywords": row.strings("keywords"), "hard_negatives": negatives}) + "\n")
    write_whole(manifest, "".join(lines))
