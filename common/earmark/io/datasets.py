"""Transcribed speech in the layouts that corpora come in, as manifest rows."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earmark.errors import EarmarkError, first_line
from earmark.io.manifest import Row, read_manifest
from earmark.io.textfile import read_lines, read_text

KALDI_RATE = 16000  # to whose samples lhotse rounds the times


def read_dataset(path: Path) -> list[Row]:
    """A manifest, a Kaldi data folder, a folder of LibriSpeech, or one of Common Voice's .tsv files."""
    if path.suffix == ".tsv":
        rows = list(_common_voice(path))
    elif not path.is_dir():
        rows = read_manifest(path)
    else:
        rows = list(_kaldi(path) if (path / "wav.scp").exists() else _librispeech(path))
    if not rows:
        raise EarmarkError(
            f"{path}: no utterances: give a manifest, a Kaldi or LibriSpeech folder, or a Common Voice .tsv"
        )
    return rows


def _common_voice(path: Path) -> Iterator[Row]:
    """Not by lhotse, whose recipe opens a million MP3 files, passes over missing ones, and needs certain columns."""
    table = csv.DictReader(io.StringIO(read_text(path)), delimiter="\t", quoting=csv.QUOTE_NONE)
    for entry in table:
        if not entry.get("path") or entry.get("sentence") is None:
            raise EarmarkError(f'{path}, line {table.line_num}: Common Voice has the columns "path" and "sentence"')
        fields = {"id": Path(entry["path"]).stem, "audio_filepath": f"clips/{entry['path']}", "text": entry["sentence"]}
        yield Row(fields, path, table.line_num)


def _librispeech(folder: Path) -> Iterator[Row]:
    """The whole corpus, one of its parts, or a speaker's folder."""
    from lhotse.recipes.librispeech import parse_utterance

    for path in sorted(folder.absolute().rglob("*.trans.txt")):
        for number, line in read_lines(path):
            with _reading(f"{path}, line {number}"):
                recording, utterance = parse_utterance(path.parents[2], line, {}) or (None, None)
            if not (recording and utterance):  # lhotse's own recipe would pass over it
                raise EarmarkError(f"{path}, line {number}: its FLAC file is missing")
            yield Row(
                {"id": utterance.id, "audio_filepath": recording.sources[0].source, "text": utterance.text.lower()}
            )


def _kaldi(folder: Path) -> Iterator[Row]:
    """As in Kaldi, a relative path starts at the working folder."""
    from lhotse.kaldi import load_kaldi_data_dir, load_kaldi_text_file

    for number, line in read_lines(folder / "wav.scp"):
        if line.endswith("|"):  # which lhotse would run
            raise EarmarkError(f"{folder / 'wav.scp'}, line {number}: a command is not run: use ESPnet's dump folder")
    with _reading(folder):
        recordings, segments, _ = load_kaldi_data_dir(folder, KALDI_RATE)
        texts = load_kaldi_text_file(folder / "text")
    is_cut = (folder / "segments").exists()
    parts = {each.id: (each.recording_id, {"offset": each.start, "duration": each.duration}) for each in segments or ()}
    files = {each.id: str(Path(each.sources[0].source).absolute()) for each in recordings}
    for name, text in texts.items():
        recording, span = parts.get(name, (None, {})) if is_cut else (name, {})
        if recording not in files:
            raise EarmarkError(f"{folder / 'text'}: {name} has no segment or recording")
        yield Row({"id": name, "audio_filepath": files[recording], "text": text, **span})


@contextmanager
def _reading(place: Path | str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # lhotse asserts, and fails on missing keys
        raise EarmarkError(f"{place}: lhotse cannot read it ({type(error).__name__}: {first_line(error)})") from error
