"""`earmark serve` on loopback: its throughput beside a manifest's, and its memory over many requests with new lists.

python -m benchmarks.server DATA MODEL throughput|memory
"""

import subprocess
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

CLIENTS, ROWS, REQUESTS = 8, 96, 2000
BAD_EVERY = 10  # requests


@contextmanager
def serving(model: str) -> Iterator[tuple[openai.OpenAI, psutil.Process]]:
    command = [Path(sys.executable).with_name("earmark"), "serve", "--model", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "listening on" in line).split()[-1]
            yield openai.OpenAI(base_url=address, api_key="none", max_retries=0), psutil.Process(process.pid)
        finally:
            process.terminate()


def ask(client: openai.OpenAI, audio: Path | bytes, keywords: list[str]) -> str:
    return client.audio.transcriptions.create(file=audio, model="any", keywords=keywords).text


def throughput(spoken: list[Utterance], model: str) -> None:
    spoken, recognizer = spoken[:: len(spoken) // ROWS][:ROWS], earmark.load(model)
    files, lists = [each.audio for each in spoken], [each.phrases for each in spoken]
    recognizer.transcribe(files[0], lists[0])
    start = time.perf_counter()
    expected = [each.text for each in recognizer.transcribe(files, phrases_per_audio=lists)]
    of_manifest = time.perf_counter() - start
    with serving(model) as (client, _), ThreadPoolExecutor(CLIENTS) as clients:
        ask(client, files[0], lists[0])
        start = time.perf_counter()
        texts = list(clients.map(ask, [client] * ROWS, files, lists))
        of_server = time.perf_counter() - start
    same = sum(map(str.__eq__, texts, expected))
    print(
        f"RESULT {of_manifest / of_server:.2f} of a manifest's throughput ({of_manifest:.0f} s); {same} of {ROWS} alike"
    )


def memory(spoken: list[Utterance], model: str) -> None:
    """Each list is new. Some have a broken entry, and some files are no audio."""
    shortest = sorted(spoken, key=lambda each: each.audio.stat().st_size)[:20]

    def request(number: int) -> None:
        own = shortest[number % len(shortest)]
        others = [f"{phrase}{number}x" for phrase in spoken[number % len(spoken)].phrases[:20]]
        keywords = [*own.phrases, *others, f"東{number}", *["\0"] * (number % BAD_EVERY == 0)]
        with suppress(openai.BadRequestError):
            ask(client, b"no audio" if number % BAD_EVERY == 1 else own.audio, keywords)

    with serving(model) as (client, process), ThreadPoolExecutor(CLIENTS) as clients:
        for start in range(0, REQUESTS, REQUESTS // 8):
            list(clients.map(request, range(start, start + REQUESTS // 8)))
            megabytes = process.memory_info().rss / 2**20
            print(
                f"RESULT after {start + REQUESTS // 8}: {megabytes:.0f} MB, {process.num_fds()} open files", flush=True
            )


if __name__ == "__main__":
    {"throughput": throughput, "memory": memory}[sys.argv[3]](
        utterances(Path(sys.argv[1]), "test-other", "n100"), sys.argv[2]
    )
