"""A transcript in each of the API's formats."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

from starlette.responses import JSONResponse, PlainTextResponse, Response

from earmark.io.cues import cues
from earmark.io.subtitles import to_subtitles
from earmark.search.first_pass import compression_ratio
from earmark.server.form import Settings
from earmark.transcript import Transcript

# Whisper's own, which the API's types demand. At these values no client drops a segment.
PLACEHOLDERS = {"seek": 0, "tokens": [], "temperature": 0.0, "avg_logprob": 0.0, "no_speech_prob": 0.0}


class Answer(NamedTuple):
    transcript: Transcript
    language: str
    seconds: float
    warnings: list[str]

    def common(self) -> dict[str, Any]:
        """What every JSON answer has."""
        matches = [asdict(match) for match in self.transcript.matches]
        warnings = {"warnings": list(dict.fromkeys(self.warnings))} if self.warnings else {}
        return {"text": self.transcript.text, "draft_text": self.transcript.draft, "matches": matches, **warnings}


def respond(answer: Answer, settings: Settings) -> Response:
    form, transcript = settings.response_format, answer.transcript
    if form in ("text", "srt", "vtt"):
        text = transcript.text if form == "text" else to_subtitles(cues(transcript), form)
        return PlainTextResponse(f"{text}\n", headers={"x-content-type-options": "nosniff"})
    body = {**answer.common(), "usage": {"type": "duration", "seconds": answer.seconds}}
    if form == "verbose_json":
        body |= {"task": "transcribe", "language": answer.language, "duration": answer.seconds}
        if "segment" in settings.timestamp_granularities:
            body["segments"] = _segments(transcript)
        if "word" in settings.timestamp_granularities:
            body["words"] = [{"word": word.text, "start": word.start, "end": word.end} for word in transcript.words]
    return JSONResponse(body)


def event(body: dict[str, Any]) -> str:
    """Of a stream."""
    return f"data: {json.dumps(body)}\n\n"


def _segments(transcript: Transcript) -> list[dict[str, Any]]:
    """Those of the subtitles. Their texts, with the spaces before them, add up to the whole."""
    segments, position = list[dict[str, Any]](), 0
    for cue in cues(transcript):
        text, position = transcript.text[position : cue.span[1]], cue.span[1]
        ratio = compression_ratio(text)
        times = {"start": round(cue.start, 3), "end": round(cue.end, 3)}
        segments.append({"id": len(segments), **times, "text": text, "compression_ratio": ratio, **PLACEHOLDERS})
    return segments
