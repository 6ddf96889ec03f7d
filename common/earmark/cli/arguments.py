"""The arguments that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earmark.integration.hub import DTYPES
from earmark.io.storage import model_stamps
from earmark.options import Options, parse_setting
from earmark.phrases import PhraseList
from earmark.phrases.files import FORMATS

if TYPE_CHECKING:
    from earmark.recognizer import Recognizer


def add_phrases(parser: argparse.ArgumentParser, required: bool = False) -> None:
    parser.add_argument("--phrases", type=Path, metavar="FILE", action="append", required=required, help="a list file")
    add_phrase_format(parser)


def add_phrase_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--phrase-format", choices=FORMATS, help="by default, what the file's suffix says")


def add_model(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument("--model", required=required, help="a NeMo, ESPnet or Hugging Face name, file or folder")
    parser.add_argument("--beam", type=int, default=5, metavar="N", help="of attention decoders (default: 5)")
    parser.add_argument("--language", metavar="L", help="a code such as de; by default the model's own choice")
    parser.add_argument("--adapter", metavar="DIR", help="a trained adapter's folder or Hugging Face name")
    parser.add_argument("--shortlist-model", metavar="M", help="filters the list for a prompt or an adapter")
    parser.add_argument("--strength", type=float, metavar="S", help="above 1, more edits (default: 1)")
    parser.add_argument("--keep", action="append", metavar="WORDS", help="never edit these; may be repeated")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="any other option")
    parser.add_argument("--device", help="such as cpu or cuda:1; by default a GPU if there is one")
    parser.add_argument("--batch-size", type=int, metavar="N", help="pieces of audio at a time; by default the model's")
    parser.add_argument("--dtype", choices=DTYPES, help="by default float32, or a speech LLM's own")
    parser.add_argument("--verbose", action="store_true", help="show the toolkit's own logging")


def read_phrases(arguments: argparse.Namespace) -> PhraseList:
    return sum((PhraseList.from_file(path, arguments.phrase_format) for path in arguments.phrases or ()), PhraseList())


def read_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Only those that were given, so that the others keep the values saved with a model."""
    named = {name: getattr(arguments, name, None) for name in ("language", "strength", "adapter", "keep")}
    options = {name: value for name, value in named.items() if value is not None}
    options.update(map(parse_setting, arguments.set))
    Options().updated(options)
    return options


def load_arguments(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those of `earmark.load`."""
    names = ("model", "beam", "device", "batch_size", "dtype", "shortlist_model", "verbose")
    return {**{name: getattr(arguments, name) for name in names}, **read_options(arguments)}


def result_settings(arguments: argparse.Namespace, phrases: PhraseList) -> list[Any]:
    """What a row's result depends on. A run may be taken up again with another batch size."""
    loading = {key: value for key, value in load_arguments(arguments).items() if key not in ("batch_size", "verbose")}
    return [loading, model_stamps(loading), phrases.texts, list(phrases.details.items())]


def load_model(arguments: argparse.Namespace, phrases: PhraseList | None = None) -> "Recognizer":
    from earmark.recognizer import load

    return load(phrases=phrases, **load_arguments(arguments))
