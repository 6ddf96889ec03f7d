"""ESPnet's own inference commands, with the `biasing` block of their config and a data folder's `utt2phrases`."""

import importlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from earmark.errors import EarmarkError
from earmark.integration.construction import after_construction
from earmark.integration.launcher import Launcher
from earmark.io.textfile import read_lines
from earmark.phrases import PhraseList
from earmark_espnet.attaching import attach

# Each command's recognizer and task.
INFERENCE_MODULES = {
    "espnet2.bin.asr_inference": ("Speech2Text", "ASRTask"),
    "espnet2.bin.asr_inference_streaming": ("Speech2TextStreaming", "ASRTask"),
    "espnet2.bin.s2t_inference": ("Speech2Text", "S2TTask"),
}
UTT2PHRASES = "utt2phrases"


def run_inference(launcher: Launcher, name: str, command_line: list[str]) -> None:
    module = importlib.import_module(name)
    parser = module.get_parser()
    parser.add_argument("--biasing", type=yaml.safe_load)
    arguments = vars(parser.parse_args(command_line))
    arguments.pop("config", None)
    block = arguments.pop("biasing")
    if block is not None or launcher.own_arguments:
        if not isinstance(block := {} if block is None else block, dict):
            raise EarmarkError(f"biasing must be a block of keys such as phrases, not {block!r}")
        lists = block.pop(UTT2PHRASES, None) or _find_utt2phrases(Path(arguments["data_path_and_name_and_type"][0][0]))
        if lists and arguments.get("sim_chunk_length"):
            raise EarmarkError(f"{lists}: streaming by chunks takes one list for all utterances, under biasing.phrases")
        attach_to_instances(launcher, name, block)
        if lists:
            key = "phrases_per_audio" if arguments["batch_size"] > 1 else "phrases"
            _add_to_batches(getattr(module, INFERENCE_MODULES[name][1]), key, read_utt2phrases(Path(lists)))
    module.inference(**arguments)


def attach_to_instances(launcher: Launcher, name: str, block: dict[str, Any]) -> None:
    """To each recognizer that is built of one of `INFERENCE_MODULES`."""

    def finish(speech2text: Any) -> None:
        attach(speech2text, launcher.phrases, biasing=block, **launcher.options)
        launcher.attachments.append(speech2text.attachment)

    after_construction(getattr(importlib.import_module(name), INFERENCE_MODULES[name][0]), finish)


def read_utt2phrases(path: Path) -> dict[str, PhraseList]:
    """A line is an utterance's id, and then its phrases: a JSON list, or separated by tabs."""
    lists: dict[str, PhraseList] = {}
    for number, line in read_lines(path):
        key, *rest = line.split(maxsplit=1)
        try:
            phrases = json.loads(rest[0]) if rest and rest[0].startswith("[") else "".join(rest).split("\t")
            lists[key] = lists.get(key, PhraseList()) + phrases
        except (ValueError, RecursionError) as error:
            raise EarmarkError(f"{path}, line {number}: {error}") from error
    return lists


def _find_utt2phrases(audio_list: Path) -> Path | None:
    """asr.sh decodes from a copy of the data folder, which has only the files that it knows."""
    places = (audio_list.with_name(UTT2PHRASES), Path("data", audio_list.parent.name, UTT2PHRASES))
    return next((place for place in places if place.exists()), None)


def _add_to_batches(task: Any, key: str, lists: dict[str, PhraseList]) -> None:
    build = task.build_streaming_iterator

    def with_lists(*args: Any, **kwargs: Any) -> Iterator[tuple[list[str], dict[str, Any]]]:
        for names, batch in build(*args, **kwargs):
            yield names, {**batch, key: [lists.get(name, PhraseList()) for name in names]}

    task.build_streaming_iterator = with_lists
