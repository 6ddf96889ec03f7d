"""Turns a corpus into the windows that an adapter trains on."""

import json
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import jiwer
import numpy as np
import torch
from safetensors.torch import save_file
from tqdm import tqdm

from earmark.audio import read_audio
from earmark.evaluation.protocol import with_keywords, with_lists
from earmark.evaluation.words import split_words
from earmark.integration.hub import choose_device
from earmark.io.datasets import read_dataset
from earmark.io.journal import Journal
from earmark.io.manifest import Row
from earmark.io.storage import write_whole
from earmark_espnet.adapters.frozen import Frozen
from earmark_espnet.whisper import WhisperSpeech2Text, WhisperTokenizer

RATE, WINDOW, PAUSE = 16000, 30 * 16000, 1600  # samples
WINDOWS_AT_ONCE = 16
DISTRACTORS = 100
RIVALS = 16  # tokens at each place


def prepare_split(source: Path, folder: Path, whisper: str, language: str, cache: bool = False, step: int = 1) -> None:
    """Write `windows.jsonl`, from every `step`th utterance.

    With `cache`, utterances are packed into 30 s, Whisper's own states are kept, and the texts get its case and
    punctuation. Lower-case references would teach an adapter that every name is a mistake.
    """
    if (folder / "windows.jsonl").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    rows, tokenizer = read_dataset(source)[::step], WhisperTokenizer(whisper)
    if cache:
        windows = list(_cached_windows(rows, folder, whisper, language))
    else:
        windows = [{"audio": str(row.audio().absolute()), **row.span(), "text": row.string("text")} for row in rows]
    ids = tokenizer.texts2ids([window["text"] for window in windows])
    lines = [json.dumps({**window, "tokens": tokens}) + "\n" for window, tokens in zip(windows, ids, strict=True)]
    write_whole(folder / "windows.jsonl", "".join(lines))


def write_test_set(source: Path, output: Path) -> None:
    """Rows that have no list get their rare words among distractors."""
    rows = with_keywords(read_dataset(source))
    rows = rows if all("phrases" in row.fields for row in rows) else with_lists(rows, DISTRACTORS, at_most=True)
    output.write_text("".join(row.updated(audio_filepath=str(row.audio().absolute())) + "\n" for row in rows), "utf-8")


def restyle(reference: str, heard: str) -> str:
    """The reference's words, in the case and punctuation of a model's transcript."""
    said, written = reference.split(), heard.split()
    first, second = (" ".join("".join(split_words(word)) or "-" for word in words) for words in (said, written))
    for chunk in jiwer.process_words(first, second).alignments[0]:
        pairs = zip(
            range(chunk.ref_start_idx, chunk.ref_end_idx),
            written[chunk.hyp_start_idx : chunk.hyp_end_idx],
            strict=False,
        )
        for i, word in pairs:
            styled = said[i].capitalize() if word[0].isupper() else said[i]
            said[i] = word if chunk.type == "equal" else styled.rstrip(".,?!") + word[len(word.rstrip(".,?!")) :]
    return " ".join(said)


@torch.no_grad()
def _cached_windows(rows: Sequence[Row], folder: Path, whisper: str, language: str) -> Iterator[dict[str, Any]]:
    speech2text = WhisperSpeech2Text(whisper, language, beam_size=1, device=choose_device(None))
    journal = Journal(folder / "journal")
    for number, batch in enumerate(batched(_packed(tqdm(rows, str(folder))), WINDOWS_AT_ONCE)):
        inputs = [number, whisper, language, [text for _, text in batch]]
        if journal.get(inputs) is None:
            waves = [torch.from_numpy(wave)[None] for wave, _ in batch]
            encoded = torch.cat(
                [speech2text.asr_model.encoder(wave, torch.tensor([wave.shape[1]]))[0] for wave in waves]
            )
            heard = [
                speech2text._hyps_to_results(each)[0][0]
                for each in speech2text.beam_search(x=encoded, maxlenratio=-160)
            ]
            windows = []
            for i, ((_, text), states, written) in enumerate(zip(batch, encoded, heard, strict=True)):
                np.save(folder / f"{number}-{i}.npy", states.half().cpu().numpy())
                window = {"encoded": f"{number}-{i}.npy", "frozen": f"{number}-{i}.safetensors"}
                windows.append({**window, "text": restyle(text, written)})
                save_file(_frozen(speech2text, states, windows[-1]["text"]), folder / window["frozen"])
            journal.put(inputs, windows)
        yield from journal.get(inputs)


def _frozen(speech2text: Any, encoded: torch.Tensor, text: str) -> dict[str, torch.Tensor]:
    tokenizer, decoder = speech2text.tokenizer, speech2text.asr_model.decoder
    tokens = [*tokenizer.prompt(speech2text.language), *tokenizer.texts2ids([text])[0]][: decoder.max_tokens]
    frozen = Frozen.of(decoder, encoded[None], torch.tensor([tokens], device=encoded.device), RIVALS)
    return {name: (each.half() if each.is_floating_point() else each)[0] for name, each in frozen._asdict().items()}


def _packed(rows: Any) -> Iterator[tuple[np.ndarray, str]]:
    """An utterance that is longer than a window is left out."""
    waves, texts = list[np.ndarray](), list[str]()
    for row in rows:
        wave = np.pad(read_audio(row.audio(), RATE, **row.span()), (0, PAUSE))
        if len(wave) <= WINDOW < sum(map(len, [*waves, wave])):
            yield np.concatenate(waves), " ".join(texts)
            waves, texts = [], []
        if len(wave) <= WINDOW:
            waves, texts = [*waves, wave], [*texts, row.string("text")]
    if waves:
        yield np.concatenate(waves), " ".join(texts)
