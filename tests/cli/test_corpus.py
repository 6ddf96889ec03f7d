"""The corpus builder, with Wikipedia and the tagging endpoint served locally as their documentation describes."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlparse

import pytest

from conftest import read_rows
from earmark import EarmarkError
from earmark.audio import read_audio
from earmark.corpus import articles, build, entities
from earmark.corpus.sentences import as_written, split_sentences

FILLER = "\nIt is so." * 400  # too short to be spoken
PEOPLE = {"A": "Mara Lindqvist", "B": "Tobias Okafor", "C": "Ines Duarte"}
PAGES = {title: f"{name} moved to Lisbon in 1984. The mayor of Oslo met her.{FILLER}" for title, name in PEOPLE.items()}
PAGES.update({"Stub": "Too short.", "Mercury": f"Mercury may refer to:{FILLER}"})


@pytest.fixture
def serve():
    """Starts a server that gives each listed status once, and after that `answer(query or body)`."""
    servers = []

    def start(answer, statuses=()):
        pending = list(statuses)

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                asked = json.loads(body) if body else dict(parse_qsl(urlparse(self.path).query))
                status = pending.pop(0) if pending else 200
                data = json.dumps(
                    answer(asked, self.headers) if status == 200 else {"error": {"message": "no"}}
                ).encode()
                self.send_response(status)
                for header in {
                    "Content-Type": "application/json",
                    "Content-Length": len(data),
                    "Retry-After": 0,
                }.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(data)

            do_POST = do_GET

        servers.append(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()


def wikipedia(query, headers):
    assert "(corpus@example.org)" in headers["User-Agent"]
    if query.get("list") == "categorymembers":
        start = int(query.get("cmcontinue", 0))
        members = [{"pageid": 1, "ns": 1, "title": f"Talk:{title}"} for title in PAGES][start : start + 2]
        return {
            "query": {"categorymembers": members},
            **({"continue": {"cmcontinue": str(start + 2)}} if members else {}),
        }
    return {
        "query": {"pages": {"1": {"pageid": 1, "ns": 0, "title": query["titles"], "extract": PAGES[query["titles"]]}}}
    }


def test_wikipedia_is_paged_waited_for_and_filtered(serve, tmp_path, monkeypatch):
    def fetch(statuses, contact="corpus@example.org"):
        address = serve(wikipedia, statuses)
        monkeypatch.setattr("wikipediaapi.Wikipedia._build_url", staticmethod(lambda _: address))
        return sorted(
            article.title
            for article in articles.from_wikipedia(["vital"], 3, 0, tmp_path, contact)
            if article.is_usable
        )

    assert fetch([429, 200, 503]) == ["A", "B", "C"]
    with pytest.raises(EarmarkError, match="Wikipedia"):
        fetch([403])
    for contact in ("", "me", "a@example.org\r\nCookie: b"):
        with pytest.raises(EarmarkError, match="--contact"):
            fetch([], contact)


def test_an_endpoint_is_waited_for_believed_only_in_part_and_given_no_other_key(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")

    def chat(request, headers):
        assert "secret" not in str(headers)
        content = (
            "garbled" if "garble" in request["messages"][-1]["content"] else '{"entities": ["Oslo", "Osl", "Rome"]}'
        )
        return {
            "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content}}]
        }

    assert entities.endpoint_tagger(serve(chat, [429, 500]), "m")(["To Oslo.", "Oslo garble"]) == [["Oslo"], []]
    with pytest.raises(EarmarkError, match="401"):
        entities.endpoint_tagger(serve(chat, [401]), "m")(["To Oslo."])


def test_wikitext_loses_its_spacing_and_numbers_are_spelled(tmp_path):
    text = ' = One = \n = = Life = = \n In the 1990s , Dr. Lee \'s " well @-@ known " 2nd film '
    text += "made $ 1 @.@ 5 million ( 12 % ) . Go . \n = Two = \n x"
    (tmp_path / "a.raw").write_text(text)
    first, second = articles.from_wikitext(tmp_path / "a.raw")
    assert (first.title, second.title) == ("One", "Two")
    assert list(split_sentences(first.text)) == [
        "In the nineteen nineties, Dr. Lee's well known second film made one point five million dollars twelve percent."
    ]
    assert as_written("Dr. Lee's film, now.", "abcdefghijklmnopqrstuvwxyz'") == "dr lee's film now"
    assert as_written("Zoë", "Zoe") is None


def test_a_corpus_is_split_by_article_the_same_in_parallel_and_resumed(earmark_cli, monkeypatch):
    Path("docs").mkdir()
    for title, text in PAGES.items():
        Path(f"docs/{title}.txt").write_text(text)
    arguments = ["corpus", "--documents", "docs", "--voices", "en_US-john-medium", "en_US-ljspeech-medium"]
    assert (
        earmark_cli(*arguments, "--output", "one")[0]
        == earmark_cli(*arguments, "--output", "two", "--workers", "2")[0]
        == 0
    )
    splits = [read_rows(f"one/{split}.jsonl") for split in ("train", "dev", "test")]
    assert sorted(row["article"] for rows in splits for row in rows[:1]) == ["A.txt", "B.txt", "C.txt"]
    row, name = splits[0][0], PEOPLE[splits[0][0]["article"][0]]
    assert row["text"] == f"{name} moved to Lisbon in nineteen eighty four."
    assert (row["keywords"], row["hard_negatives"]) == (sorted([name, "Lisbon"]), ["Oslo"])
    assert len(read_audio(Path("one", row["audio_filepath"]))) / 16000 == pytest.approx(row["duration"], abs=0.01)
    assert read_rows("two/train.jsonl") == splits[0]

    monkeypatch.setattr(build, "_rows", None)
    Path("one/train.jsonl").unlink()
    assert earmark_cli(*arguments, "--output", "one")[0] == 0
    assert read_rows("one/train.jsonl") == splits[0]
