"""The server on loopback, through OpenAI's own client."""

import http.client
import io
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import openai
import pytest
import soundfile
import uvicorn
from openai.types import ErrorObject, Model, audio

import earmark
from conftest import WHISPER
from earmark.server.app import Service, create_app
from earmark.server.limits import Limits
from earmark.server.lists import ListFiles, terms_of
from toys import CLIPS, EXAMPLES, WRONG

RIGHT = "the Grafana dashboards"


def wav(*clips):
    file = io.BytesIO()
    soundfile.write(file, np.concatenate(clips), 16000, format="wav")
    return "a.wav", file.getvalue()


SHORT, LONG = wav(CLIPS[0]), wav(*[CLIPS[0], np.zeros(25 * 16000)] * 6)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Running:
    """A server, and a gate that lets its model draft only when a test says so."""

    def __init__(self, recognizer, port, service, log):
        self.port, self.service, self.log, self.batches = port, service, log, []
        self.url = f"http://127.0.0.1:{port}"
        self.client = openai.OpenAI(base_url=f"{self.url}/v1", api_key="right", max_retries=0, timeout=120)
        self.gate, self.draft = threading.Semaphore(10**6), recognizer.backend.draft_batch

    def gated(self, pieces):
        self.batches.append([len(piece.samples) for piece in pieces])
        assert self.gate.acquire(timeout=60)
        return self.draft(pieces)

    def close_gate(self):
        self.gate = threading.Semaphore(0)

    def create(self, file=SHORT, **fields):
        return self.client.audio.transcriptions.create(file=file, model="whisper-1", **fields)

    def json(self, file=SHORT, **fields):
        return self.client.audio.transcriptions.with_raw_response.create(
            file=file, model="any", **fields
        ).http_response.json()


@pytest.fixture
def serving(toy, recognizer, monkeypatch):
    @contextmanager
    def serve(model=None, paths=(), key=None, **limits):
        loaded, log = recognizer(model or toy("nemo/hybrid")), []
        service = Service(loaded, ListFiles(paths, None, log.append), Limits(**limits), log.append)
        server = uvicorn.Server(uvicorn.Config(create_app(service, "toy", key), log_level="critical"))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            running = Running(loaded, listener.getsockname()[1], service, log)
            monkeypatch.setattr(loaded.backend, "draft_batch", running.gated)
            (thread := threading.Thread(target=server.run, args=([listener],))).start()
            try:
                yield running
                wait_until(lambda: not service.in_hand)
            finally:
                running.gate.release(1000)
                server.should_exit = True
                thread.join()
                monkeypatch.undo()

    return serve


def test_every_format_has_openais_types(serving):
    with serving() as server:
        plain = audio.Transcription.model_validate(server.json(keywords=["Grafana"]), strict=True)
        assert (plain.text, plain.draft_text, plain.matches[0]["replaced"]) == (RIGHT, WRONG[0], "gravana")
        fields = {"response_format": "verbose_json", "timestamp_granularities": ["word", "segment"]}
        verbose = audio.TranscriptionVerbose.model_validate(server.json(prompt="Oslo, Grafana", **fields), strict=True)
        assert [word.word for word in verbose.words] == RIGHT.split()
        assert ([each.text for each in verbose.segments], verbose.language) == ([RIGHT], "en")
        assert 0 < verbose.segments[0].end <= verbose.duration == pytest.approx(len(CLIPS[0]) / 16000, abs=0.001)
        assert server.create(response_format="text") == f"{WRONG[0]}\n"
        assert server.create(response_format="srt").splitlines()[::2] == ["1", WRONG[0]]
        assert server.create(response_format="vtt").splitlines()[::4] == ["WEBVTT", WRONG[0]]
        assert [Model.model_validate(each.to_dict()).id for each in server.client.models.list()] == ["toy"]
        assert httpx.get(f"{server.url}/health").json() == {"status": "ok"}


def test_a_stream_sends_each_piece_before_the_next_is_drafted(serving):
    with serving() as server:
        server.close_gate()
        events = iter(server.create(LONG, stream=True, keywords=["Grafana"]))
        server.gate.release()
        first = audio.TranscriptionTextDeltaEvent.model_validate(next(events).to_dict())
        server.gate.release(100)
        *deltas, done = events
        assert len(deltas) > 1
        assert audio.TranscriptionTextDoneEvent.model_validate(done.to_dict()).text == "".join(
            each.delta for each in (first, *deltas)
        )
        assert {done.text[slice(*match["span"])] for match in done.matches} == {"Grafana"}


def test_requests_share_a_batch_and_never_a_list(serving):
    lists = [["Grafana"], ["Oslo"], ["GRAFANA"], []]
    with serving() as server, ThreadPoolExecutor(5) as clients:
        server.close_gate()
        clients.submit(server.create)
        wait_until(lambda: server.batches)
        answers = [clients.submit(server.create, keywords=own) for own in lists]
        wait_until(lambda: server.service.engine.inbox.qsize() == 4)
        server.gate.release(2)
        assert [each.result().text for each in answers] == [RIGHT, WRONG[0], "the GRAFANA dashboards", WRONG[0]]
        assert [*map(len, server.batches)] == [1, 4]


def test_a_long_recording_holds_up_a_short_one_for_one_piece_and_stops_when_its_client_hangs_up(serving):
    with serving() as server, ThreadPoolExecutor() as clients:
        server.close_gate()
        request = httpx.Request("POST", server.url, files={"file": LONG})
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request("POST", "/v1/audio/transcriptions", request.read(), dict(request.headers))
        wait_until(lambda: server.batches)
        short = clients.submit(server.create)
        wait_until(server.service.engine.inbox.qsize)
        server.gate.release(2)
        assert short.result().text == WRONG[0]
        connection.close()
        wait_until(lambda: any(order.error for order in server.service.engine.orders))
        server.gate.release(100)
        wait_until(lambda: not server.service.in_hand)
        assert len(server.batches) <= 3


def test_the_list_follows_its_file_and_outlasts_a_broken_edit(serving, tmp_path):
    (path := tmp_path / "terms.json").write_text('["Oslo"]')
    with serving(paths=[path]) as server:
        texts = []
        for content in ('["Oslo"]', '["Grafana", "Oslo"]', '["Graf', None):
            path.write_text(content) if content else path.unlink()
            texts += [server.create().text for _ in range(2)]
        assert texts == [WRONG[0]] * 2 + [RIGHT] * 6
        assert sum("stays as it was" in line for line in server.log) == 2
        both = [server.create(wav(clip), keywords=["Kubernetes"]).text for clip in CLIPS]
        assert both == [RIGHT, "to Kubernetes"]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"file": ("a.wav", b"no audio")}, 400, "cannot be read as audio"),
        ({"file": ("a.wav", bytes(2**21))}, 413, "1 MB"),
        ({"file": wav(*[CLIPS[0]] * 10)}, 413, "limit of 10 s"),
        ({"keywords": ["a", "b"], "prompt": "Oslo, Lima"}, 413, "at most 3 keywords"),
        ({"keywords": ["a"] * 500}, 413, "at most 3 keywords"),
        ({"keywords": ["a\0"]}, 400, "control character"),
        ({"response_format": "diarized_json"}, 400, "response_format"),
        ({"response_format": "srt", "stream": True}, 400, "cannot be streamed"),
        ({"language": "Klingonese"}, 400, "a code such as"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_openais_error_and_costs_the_model_nothing(serving, fields, status, cause):
    with serving(upload_mb=1, seconds=10, keywords=3) as server:
        with pytest.raises(openai.APIStatusError) as caught:
            server.create(**fields)
        assert (caught.value.status_code, server.batches) == (status, [])
        assert cause in ErrorObject.model_validate(caught.value.body).message
        assert server.create().text == WRONG[0]


def test_an_upload_that_states_no_size_is_cut_off_too(serving):
    with serving(upload_mb=0.01) as server:
        request = httpx.Request("POST", server.url, files={"file": SHORT})
        kind = {"content-type": request.headers["content-type"]}
        answer = httpx.post(f"{server.url}/v1/audio/transcriptions", content=iter([request.read()]), headers=kind)
        assert answer.status_code == 413
        assert httpx.post(f"{server.url}/v1/audio/transcriptions", json={}).json()["error"]["param"] == "file"
        assert httpx.get(f"{server.url}/v1/other").json()["error"]["message"] == "Not Found"


def test_a_full_queue_refuses_at_once(serving):
    with serving(queue=1) as server, ThreadPoolExecutor() as clients:
        server.close_gate()
        first = clients.submit(server.create)
        wait_until(lambda: server.batches)
        with pytest.raises(openai.RateLimitError):
            server.create()
        server.gate.release(2)
        assert first.result().text == server.create().text


def test_a_fault_of_the_model_ends_only_the_requests_in_hand(serving):
    with serving() as server:
        draft, server.draft = server.draft, None
        with pytest.raises(openai.InternalServerError):
            server.create()
        with pytest.raises(openai.APIError, match="the model failed"):
            list(server.create(stream=True))
        server.draft = draft
        assert server.create().text == WRONG[0]


def test_what_had_no_effect_is_told_to_the_client_and_not_to_the_log(serving):
    with serving() as server:
        warnings = server.json(("a.wav", SHORT[1][:20000]), keywords=["東京"], prompt="Hello, welcome to my talk.")[
            "warnings"
        ]
        assert [any(part in each for each in warnings) for part in ("not a list", "東京", "cut short")] == [True] * 3
        assert server.log == []


def test_a_key_is_needed_if_there_is_one_and_otherwise_no_web_page_gets_in(serving):
    def status(server, **headers):
        return httpx.get(f"{server.url}/v1/models", headers=headers).status_code

    with serving(key="right") as server:
        assert [status(server), status(server, authorization="Bearer wrong")] == [401, 401]
        assert server.create().text == WRONG[0]
        assert httpx.get(f"{server.url}/health").status_code == 200
    with serving() as server:
        refused = [status(server, origin="https://example.org"), status(server, host="example.org")]
        assert (refused, status(server, origin="http://localhost:3000")) == ([403, 403], 200)


def test_each_request_has_its_own_language(serving):
    file = ("a.flac", (EXAMPLES / "anruf.flac").read_bytes())
    with serving("openai/whisper-base") as server, ThreadPoolExecutor() as clients:
        german, english = clients.map(
            lambda code: server.create(file, language=code, response_format="verbose_json"), ["de-AT", "en"]
        )
        assert (german.language, english.language) == ("de", "en")
        assert german.text.startswith("Morgen fahren wir") and german.text != english.text
    with serving(WHISPER) as server, pytest.raises(openai.BadRequestError, match='only "en"'):
        server.create(file, language="de")


@pytest.mark.parametrize(("model", "language"), [("nemo/canary", "zu"), ("espnet/owsm", "zu")])
def test_a_model_that_is_told_its_language_refuses_one_that_it_lacks(serving, toy, model, language):
    with serving(toy(model)) as server:
        with pytest.raises(openai.BadRequestError, match="no language"):
            server.create(language=language)
        assert (
            server.create(language="en").text
            == server.create().text
            == earmark.load(toy(model)).transcribe(CLIPS[0]).text
        )


@pytest.mark.parametrize(
    ("prompt", "terms"),
    [
        (
            "Glossary: Aimee, Bank of America, bill of lading, GPT-4.",
            ["Aimee", "Bank of America", "bill of lading", "GPT-4"],
        ),
        ("kubectl\nAcme Inc.", ["kubectl", "Acme Inc."]),
        ("", []),
        ("Umm, let me think like, hmm, here is what I mean", None),
        ("The talk is about the new release of Grafana, Loki", None),
    ],
)
def test_a_prompt_counts_only_if_it_is_a_list(prompt, terms):
    assert terms_of(prompt) == terms


def test_no_other_address_without_a_key(earmark_cli, monkeypatch):
    monkeypatch.delenv("EARMARK_SERVER_KEY", raising=False)
    monkeypatch.setattr(socket, "create_server", None)
    status, _, errors = earmark_cli("serve", "--model", "none", "--host", "0.0.0.0")
    assert (status, "set EARMARK_SERVER_KEY" in errors) == (1, True)


def test_sigterm_finishes_the_request_in_hand_and_nothing_is_logged_or_kept(toy, tmp_path):
    command = [Path(sys.executable).with_name("earmark"), "serve", "--model", toy("nemo/hybrid"), "--port", "0"]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            client = openai.OpenAI(base_url=process.stderr.readline().split()[-1], api_key="none", max_retries=0)
            events = client.audio.transcriptions.create(file=LONG, model="any", stream=True, keywords=["Grafana"])
            process.send_signal(signal.SIGTERM)
            assert "Grafana" in list(events)[-1].text
            assert (*process.communicate(timeout=60), process.returncode) == ("", "", 0)
        finally:
            process.kill()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size > 1000]
