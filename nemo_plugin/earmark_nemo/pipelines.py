"""The streaming pipelines of `nemo.collections.asr.inference`, buffered and cache-aware, CTC and transducer.

They cut a stream into utterances with decoders of their own, and never look at a token again. So they are left their
drafts, and the edits are made in each utterance's words, before inverse text normalization and translation.
"""

import inspect
import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, wraps
from itertools import compress
from typing import Any

import torch
from nemo.collections.asr.inference.pipelines.base_pipeline import BasePipeline
from nemo.collections.asr.inference.utils.text_segment import Word

from earmark.errors import EarmarkError
from earmark.integration.hooks import require_hooks
from earmark.integration.mixins import overriding
from earmark.phrases import Phrases
from earmark.search.correction.result import Correction, write_into
from earmark.search.correction.streams import Settled
from earmark.transcript import Transcript
from earmark_nemo.decoding import NEMO, BiasedTransducer, current_decoding
from earmark_nemo.evidence import project_frames
from earmark_nemo.hypotheses import as_list, origins
from earmark_nemo.tails import Stream, Written, correct_streams, require_greedy_batch

HOOKS = ("run_greedy_decoder", "update_partial_transcript", "text_processor.process")


def model_of(pipeline: Any) -> Any:
    """None for anything but a pipeline that holds an ASR model."""
    return getattr(pipeline.asr_model, "asr_model", None) if isinstance(pipeline, BasePipeline) else None


@cache
def watch() -> None:
    """Pipelines load their own models, so each asks at every step whether its model has a list."""
    stock = BasePipeline.transcribe_step

    @wraps(stock)
    def transcribe_step(pipeline: Any, requests: list[Any], **lists: Any) -> list[Any]:
        if not hasattr(model_of(pipeline), "attachment"):
            return stock(pipeline, requests, **lists)
        step = _Step(pipeline, requests, **lists)
        with step.installed():
            outputs = stock(pipeline, requests)
        for output in outputs:
            output.transcript = Transcript.join(step.written.get(output.stream_id, ()))
        return outputs

    BasePipeline.transcribe_step = transcribe_step


class _Utterance:
    """What is kept of a stream between its steps, on NeMo's own state."""

    def __init__(self, stream: Stream, written: Written) -> None:
        self.stream, self.written = stream, written
        self.correction: Correction | None = None  # of `written`, unless that has grown since


class _Step:
    """Stands in for some of a pipeline's methods during one `transcribe_step`."""

    def __init__(
        self,
        pipeline: Any,
        requests: list[Any],
        phrases: Phrases = None,
        phrases_per_audio: Sequence[Phrases] | None = None,
    ) -> None:
        require_hooks(NEMO, pipeline, *HOOKS)
        self.pipeline, self.decoding, self.phrases = pipeline, current_decoding(model_of(pipeline)), phrases
        with self.decoding.attachment.call(phrases, phrases_per_audio) as call:
            self.biasers = dict(zip((each.stream_id for each in requests), call.biasers(len(requests)), strict=True))
        self.stock_decode, self.stock_process = pipeline.run_greedy_decoder, pipeline.text_processor.process
        self.stock_update = pipeline.update_partial_transcript
        self.projected: deque[torch.Tensor] = deque()  # a transducer's frames, in the order of `run_greedy_decoder`
        self.ended: dict[int, Any] = {}  # the states of the streams in which an utterance has just ended
        self.written: dict[int, list[Transcript]] = {}

    @contextmanager
    def installed(self) -> Iterator[None]:
        pipeline = self.pipeline
        with ExitStack() as stack:
            stack.enter_context(self.decoding.attachment.call(self.phrases))
            stack.enter_context(overriding(pipeline, run_greedy_decoder=self.decode))
            stack.enter_context(overriding(pipeline, update_partial_transcript=self.update))
            stack.enter_context(overriding(pipeline.text_processor, process=self.process))
            if isinstance(self.decoding, BiasedTransducer):
                stack.enter_context(overriding(self.decoding, overheard=self.projected))
            if getattr(pipeline, "stateful", False):  # it goes around the decoding
                stack.enter_context(overriding(pipeline, stateful_transcribe_step=self._overhearing(pipeline)))
            yield

    def decode(self, *args: Any, **kwargs: Any) -> bool:
        """NeMo has a chunk of one stream decoded, and learns whether its utterance has ended."""
        given = inspect.signature(self.stock_decode).bind(*args, **kwargs).arguments
        state, stream_id, before = given["state"], given["request"].stream_id, len(given["state"].tokens)
        projected = self.projected.popleft() if self.projected else None
        has_ended = self.stock_decode(*args, **kwargs)
        if not hasattr(state, "utterance") and not self.biasers[stream_id].phrases:
            return has_ended

        if projected is not None:
            require_greedy_batch(self.decoding)
        frames, times = _chunk(given, projected)
        if not hasattr(state, "utterance"):  # the tokens from before it had a list stay as they are
            earlier = Written(state.tokens[:before], [0] * before)
            state.utterance = _Utterance(Stream(Settled(before), frames[:0]), earlier)
        utterance, added = state.utterance, len(state.tokens) - before
        if added:
            new_times = [utterance.stream.heard + time for time in times[-added:]]
            utterance.written = Written(list(state.tokens), [*utterance.written.times, *new_times])
            utterance.correction = None
        utterance.stream = utterance.stream.extended(frames)
        if has_ended:
            if stream_id in self.ended:
                raise EarmarkError("cannot bias a step in which one stream ends two utterances: send one chunk a step")
            self.ended[stream_id] = state
        return has_ended

    def process(self, states: list[Any]) -> None:
        """NeMo has made words of the utterances that have ended."""
        for stream_id, correction in self._corrections(self.ended).items():
            state = self.ended.pop(stream_id)
            self.written.setdefault(stream_id, []).extend(_rewrite(state, correction))
            nothing = Stream(Settled(heard=correction.heard), state.utterance.stream.frames[:0])
            state.utterance = _Utterance(nothing, Written([]))
        self.stock_process(states)

    def update(self, requests: list[Any], *args: Any) -> None:
        """NeMo writes the utterances that go on."""
        self.stock_update(requests, *args)
        going_on = {}
        for request in requests:
            state = self.pipeline.get_state(request.stream_id)
            if hasattr(state, "utterance") and state.partial_transcript:
                going_on[request.stream_id] = state
        for stream_id, correction in self._corrections(going_on).items():
            (transcript,) = write_into([going_on[stream_id].partial_transcript], [correction])
            going_on[stream_id].partial_transcript = transcript.text

    def _corrections(self, states: dict[int, Any]) -> dict[int, Correction]:
        """All in one batch. An utterance with no new token keeps its last one, until it ends."""
        utterances = {stream_id: state.utterance for stream_id, state in states.items()}
        due = {key: each for key, each in utterances.items() if key in self.ended or not each.correction}
        streams, written = [each.stream for each in due.values()], [each.written for each in due.values()]
        results = correct_streams(self.decoding, streams, written, [self.biasers[stream_id] for stream_id in due])
        for utterance, (correction, stream) in zip(due.values(), results, strict=True):
            utterance.correction, utterance.stream = _sparing_fragment(correction), stream
        return {stream_id: utterance.correction for stream_id, utterance in utterances.items()}

    def _overhearing(self, pipeline: Any) -> Any:
        stock = pipeline.stateful_transcribe_step

        def step(requests: list[Any], encoded: torch.Tensor, chunk_lengths: Any, lengths: Any, *args: Any) -> None:
            with torch.no_grad():
                self.projected += project_frames(self.decoding, encoded, lengths)
            stock(requests, encoded, chunk_lengths, lengths, *args)

        return step


def _chunk(given: dict[str, Any], projected: Any) -> tuple[torch.Tensor, list[int]]:
    """The frames whose tokens a pipeline has just kept, and for a transducer the frames of those tokens among them."""
    state = given["state"]
    kept = slice(math.ceil(state.decoder_start_idx), math.ceil(state.decoder_end_idx))  # of a buffer
    if "log_probs" in given:
        return given["log_probs"], []
    if "buffer_log_probs" in given:
        return given["buffer_log_probs"][kept], []
    if "hyp" in given:  # which is of the whole stream
        first = int(given["hyp"].dec_state.decoded_length) - len(projected)
        return projected, [time - first for time in as_list(given["hyp"].timestamp)]
    times = (int(time - given["timestamp_offset"]) for time in as_list(given["timesteps"]))
    return projected[kept], [time - kept.start for time in times if kept.start <= time < kept.stop]


def _sparing_fragment(correction: Correction) -> Correction:
    """An utterance may begin within a word, which NeMo then joins to the end of the one before."""
    is_whole = correction.draft.reading.text.startswith(" ")
    return replace(correction, edits=[edit for edit in correction.edits if is_whole or edit.old_tokens.start])


def _rewrite(state: Any, correction: Correction) -> list[Transcript]:
    """Make the edits in the words or segments that NeMo has yet to process."""
    if not state.options.is_word_level_output():
        segments = list(compress(state.segments, (not is_done for is_done in state.processed_segment_mask)))
        transcripts = write_into([segment.text for segment in segments], [correction])
        for segment, transcript in zip(segments, transcripts, strict=True):
            segment.text = transcript.text
        return transcripts
    old = state.words[len(state.pnc_words) :]
    (transcript,) = write_into([" ".join(word.text for word in old)], [correction])
    if transcript.text != transcript.draft:
        new = transcript.text.split()
        state.words[len(state.pnc_words) :] = [
            Word(text, old[run[0]].start, old[run[-1]].end, min(old[place].conf for place in run))
            for text, run in zip(new, origins([word.text for word in old], new), strict=True)
        ]
    return [transcript]
