"""`earmark serve` on loopback: its throughput beside a manifest's, and its memory over many requests with new lists."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import openai
import psutil

import earmark
from benchmarks.data import Utterance, utterances
from benchmarks.outputs import WAV2VEC2, WHISPER
from benchmarks.page import MEASURED, markdown
from benchmarks.serving import serving

CLIENTS, STEP, REQUESTS, READINGS = 8, 3, 2000, 8
BAD_EVERY = 10  # requests


@contextmanager
def client_of(model: str) -> Iterator[tuple[openai.OpenAI, psutil.Process]]:
    with serving([Path(sys.executable).with_name("earmark"), "serve", "--model", model]) as (address, pid):
        yield openai.OpenAI(base_url=address, api_key="none", max_retries=0), psutil.Process(pid)


def ask(client: openai.OpenAI, audio: Path | bytes, keywords: list[str]) -> str:
    return client.audio.transcriptions.create(file=audio, model="any", keywords=keywords).text


def throughput(spoken: list[Utterance], model: str) -> Iterator[list[str]]:
    spoken, recognizer = spoken[::STEP], earmark.load(model)
    files, lists = [each.audio for each in spoken], [each.phrases for each in spoken]
    recognizer.transcribe(files[0], lists[0])
    start = time.perf_counter()
    expected = [each.text for each in recognizer.transcribe(files, phrases_per_audio=lists)]
    of_manifest = time.perf_counter() - start
    with client_of(model) as (client, _), ThreadPoolExecutor(CLIENTS) as clients:
        ask(client, files[0], lists[0])
        start = time.perf_counter()
        texts = list(clients.map(ask, [client] * len(files), files, lists))
        of_server = time.perf_counter() - start
    yield [
        f"Throughput, as a share of one call's on the same {len(files)} recordings",
        f"{of_manifest / of_server:.2f}",
    ]
    yield ["Texts that are the same as that call's", str(sum(map(str.__eq__, texts, expected)))]


def memory(spoken: list[Utterance], model: str) -> Iterator[list[str]]:
    """Each list is new. Some have a broken entry, and some files are no audio."""
    shortest = sorted(spoken, key=lambda each: each.audio.stat().st_size)[:20]

    def request(number: int) -> None:
        own = shortest[number % len(shortest)]
        others = [f"{phrase}{number}x" for phrase in spoken[number % len(spoken)].phrases[:20]]
        keywords = [*own.phrases, *others, f"東{number}", *["\0"] * (number % BAD_EVERY == 0)]
        with suppress(openai.BadRequestError):
            ask(client, b"no audio" if number % BAD_EVERY == 1 else own.audio, keywords)

    readings, each = [], REQUESTS // READINGS
    with client_of(model) as (client, process), ThreadPoolExecutor(CLIENTS) as clients:
        for start in range(0, REQUESTS, each):
            list(clients.map(request, range(start, start + each)))
            readings.append((process.memory_info().rss // 2**20, process.num_fds()))
    for what, values in zip(("MB of memory", "Open files"), zip(*readings, strict=True), strict=True):
        yield [f"{what} after every {each} of {REQUESTS:,} requests", ", ".join(map(str, values))]


def table(data: Path) -> str:
    spoken = utterances(data, "test-other", "n100")
    return markdown(MEASURED, [*throughput(spoken, WHISPER), *memory(spoken, WAV2VEC2)])
