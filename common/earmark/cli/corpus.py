"""Turn text into synthetic speech with keywords, as manifests to train an adapter on."""

import argparse
import string
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from earmark.cli.messages import progress, tell
from earmark.corpus import articles
from earmark.corpus.entities import DEFAULT_MODEL, KEY_VARIABLE
from earmark.errors import EarmarkError
from earmark.integration.discovery import require_extra
from earmark.io.journal import Journal

VOICES = [f"en_US-{name}-medium" for name in ("ljspeech", "john", "bryce", "kristin", "norman")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, required=True, metavar="DIR")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--wikipedia", nargs="+", choices=articles.CATEGORIES)
    source.add_argument("--wikitext", type=Path, metavar="FILE")
    source.add_argument("--documents", type=Path, nargs="+", metavar="PATH", help="text files, or folders of them")
    parser.add_argument("--articles", type=int, default=1000, metavar="N", help="to take from Wikipedia")
    parser.add_argument(
        "--contact", default="", metavar="ADDRESS", help="your email or web page, which Wikipedia asks for"
    )
    parser.add_argument("--hours", type=float, metavar="H", help="about this much speech; by default all there is")
    parser.add_argument("--model", help="keep what it can write; by default English letters, periods and commas")
    parser.add_argument("--voices", nargs="+", default=VOICES, metavar="NAME", help="Piper's names or .onnx files")
    parser.add_argument("--tagger", default=DEFAULT_MODEL, metavar="M", help="an NER model, or the endpoint's model")
    parser.add_argument("--endpoint", metavar="URL", help=f"an OpenAI-compatible API, with its key in {KEY_VARIABLE}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1, metavar="N")


def run(arguments: argparse.Namespace) -> None:
    require_extra("corpus", ["piper", "pysbd", "transformers"])
    from earmark.corpus.build import Settings, speak_article, write_manifests

    output = arguments.output
    if (
        any((output / f"{split}.jsonl").exists() for split in ("train", "dev", "test"))
        and not (output / "audio").exists()
    ):
        raise EarmarkError(f"{output} holds manifests of another corpus: write to another folder")
    if arguments.wikipedia:
        drawn = arguments.wikipedia, arguments.articles, arguments.seed
        source = articles.from_wikipedia(*drawn, output / "articles", arguments.contact)
    else:
        source = (
            articles.from_wikitext(arguments.wikitext)
            if arguments.wikitext
            else articles.from_documents(arguments.documents)
        )
    usable = [article for article in progress(source, None, "article") if article.is_usable]
    if not usable:
        raise EarmarkError(f"no article has {articles.MIN_CHARACTERS:,} characters")
    seconds = arguments.hours and 3600 * arguments.hours / len(usable)
    settings = Settings(
        _characters(arguments.model),
        tuple(arguments.voices),
        arguments.tagger,
        arguments.endpoint,
        seconds,
        arguments.seed,
    )
    speak = partial(speak_article, settings=settings, output=output)
    with ProcessPoolExecutor(max(arguments.workers, 1), get_context("spawn")) as pool:
        each = pool.map if arguments.workers > 1 else map
        (output / "audio").mkdir(parents=True, exist_ok=True)
        spoken = Journal(output / "audio" / "journal").resumed(
            [[article, settings] for article in usable],
            lambda numbers: enumerate(each(speak, [usable[i] for i in numbers])),
        )
        rows = [own for _, own in progress(spoken, len(usable), "article")]
    tell(", ".join(f"{name} {hours:.2f} h" for name, hours in write_manifests(rows, output, arguments.seed).items()))


def _characters(model: str | None) -> str:
    if not model:
        return string.ascii_letters + "'.,"
    from earmark.recognizer import load

    return "".join(sorted(set(b"".join(load(model).backend.attachment.vocabulary.written).decode(errors="ignore"))))
