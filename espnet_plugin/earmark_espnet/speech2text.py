"""The mixin that gives an ESPnet `Speech2Text` its list."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from espnet2.legacy.nets.beam_search import BeamSearch

from earmark.block import read_block
from earmark.errors import EarmarkError
from earmark.mixins import Mixin, mix, unmix
from earmark.phrases import PhraseList, Phrases
from earmark.search.attachment import Attachment, Job
from earmark.search.vocabulary import Vocabulary
from earmark_espnet.searches import (
    BiasedBeamSearch,
    BiasedOnlineSearch,
    BiasedTransducerSearch,
    model_of,
)


class BiasedSpeech2Text(Mixin):
    """Adds `phrases=` and `phrases_per_audio=` to ESPnet's calls, and respells the texts that they return."""

    attachment: Attachment
    _depth = 0  # of calls within calls, as ESPnet's methods use each other

    def __call__(self, speech: Any, *args: Any, phrases: Phrases = None, **kwargs: Any) -> Any:
        if isinstance(speech, list | tuple):
            if isinstance(phrases, list) and phrases and all(isinstance(own, list | PhraseList) for own in phrases):
                phrases, kwargs["phrases_per_audio"] = None, phrases  # espnet3 batches a dataset's field like this
            return self.batch_decode(speech, *args, phrases=phrases, **kwargs)
        return self._run(self.stock.__call__, speech, *args, phrases=phrases, **kwargs)

    def batch_decode(self, *args: Any, **kwargs: Any) -> Any:
        return self._run(self.stock.batch_decode, *args, batched=True, **kwargs)

    def best_path(self, *args: Any, **kwargs: Any) -> Any:
        return self._run(self.stock.best_path, *args, **kwargs)

    def decode_window(self, *args: Any, **kwargs: Any) -> Any:
        return self._run(self.stock.decode_window, *args, **kwargs)

    def decode_long(self, *args: Any, phrases: Phrases = None, **kwargs: Any) -> Any:
        with self.attachment.call(phrases):
            return self.stock.decode_long(*args, **kwargs)

    def iter_long(self, *args: Any, phrases: Phrases = None, **kwargs: Any) -> Iterator[tuple[float, float, str]]:
        listed = None if phrases is None else PhraseList.of(phrases)
        utterances = self.stock.iter_long(*args, **kwargs)
        while utterance := self._run(lambda: next(utterances, None), phrases=listed, windows=True):
            yield utterance

    def _run(
        self,
        decode: Callable[..., Any],
        *args: Any,
        phrases: Phrases = None,
        phrases_per_audio: Sequence[Phrases] | None = None,
        batched: bool = False,
        windows: bool = False,
        **kwargs: Any,
    ) -> Any:
        with self.attachment.call(phrases, phrases_per_audio) as call:
            earlier = len(call.done)
            self._depth += 1
            try:
                results = decode(*args, **kwargs)
            finally:
                self._depth -= 1
            jobs = call.done[earlier:]
            if self._depth:
                return results
        if batched and isinstance(results, list):
            return [_respell(result, job) for result, job in zip(results, jobs, strict=True)]
        return _respell(results, jobs[0] if len(jobs) == 1 and not windows else Job(call.shared))

    def _batch_decode_padded(self, speech: torch.Tensor, speech_lengths: torch.Tensor) -> Any:
        """ESPnet decodes the longest utterance first, so the lists are put in that order, and back."""
        order = torch.sort(speech_lengths, descending=True)[1].tolist()
        with self.attachment.call() as call:
            biasers, waiting, earlier = call.peek(len(order)), copy.copy(call.waiting), len(call.done)
            if call.waiting is not None:
                call.waiting[: len(order)] = [biasers[i] for i in order]
            try:
                results = self.stock._batch_decode_padded(speech, speech_lengths)
            except Exception:  # ESPnet tries again in halves if it ran out of memory
                call.waiting, call.done[earlier:] = waiting, []
                raise
            call.done[earlier:] = [call.done[earlier + i] for i in np.argsort(order)]
        return results

    def _collapse_ctc_path(self, enc: torch.Tensor) -> Any:
        def spotted(_: Any, __: Any, logits: torch.Tensor) -> torch.Tensor:
            rewritten, job.changes = job.biaser.spot(logits[0].float().log_softmax(-1).cpu().numpy(), model.blank_id)
            return logits if rewritten is None else torch.from_numpy(rewritten)[None].to(logits)

        with self.attachment.call() as call:
            (job,), model = call.take(1), model_of(self)
        with model.ctc.ctc_lo.register_forward_hook(spotted):
            return self.stock._collapse_ctc_path(enc)

    def _decode_long_ctc(self, *args: Any, **kwargs: Any) -> str:
        def spotted(*args: Any, **kwargs: Any) -> np.ndarray:
            log_probs = self.ctc_log_probs(*args, **kwargs)
            rewritten, job.changes = job.biaser.spot(log_probs, model_of(self).blank_id)
            return log_probs if rewritten is None else rewritten

        with self.attachment.call() as call:
            (job,), stock = call.take(1), copy.copy(self)
        unmix(stock)
        stock.ctc_log_probs = spotted  # type: ignore[attr-defined]
        return stock._decode_long_ctc(*args, **kwargs)


def attach(
    speech2text: Any, phrases: Phrases = None, *, biasing: Mapping[str, Any] | None = None, **options: Any
) -> Any:
    """Bias a `Speech2Text` in place. Arguments take the place of the values in a config's `biasing` block."""
    search, transducer = getattr(speech2text, "beam_search", None), getattr(speech2text, "beam_search_transducer", None)
    if getattr(transducer, "multi_blank_durations", [1]) != [1] or not (isinstance(search, BeamSearch) or transducer):
        name = type(search or transducer or speech2text).__name__
        raise EarmarkError(
            f"cannot bias {name}: use the Speech2Text of asr_inference, asr_inference_streaming or s2t_inference, "
            "without time_sync, partial_ar, hugging_face_decoder or a multi-blank transducer"
        )
    language = getattr(speech2text, "language", None)
    block = {"language": language, **(biasing or {})} if isinstance(biasing, Mapping | None) else biasing
    listed, settings = read_block(block, phrases, **options)
    if (settings.prompt or settings.context) and not hasattr(speech2text.tokenizer, "previous_text"):
        raise EarmarkError("of ESPnet's models, only Whisper takes text in its prompt: leave out prompt and context")
    attachment = Attachment(listed, Vocabulary.of(model_of(speech2text).token_list), settings)
    adapted = _adapted_decoder(speech2text, settings.adapter)
    detach(speech2text).attachment, speech2text.adapted = attachment, adapted
    if transducer:
        transducer.search_algorithm = BiasedTransducerSearch(speech2text)
    else:
        online = hasattr(search, "encbuffer")
        search.forward = BiasedOnlineSearch(speech2text) if online else BiasedBeamSearch(speech2text)  # type: ignore[union-attr]
    mix(speech2text, BiasedSpeech2Text)
    return speech2text


def detach(speech2text: Any) -> Any:
    """The stock `Speech2Text` again."""
    if isinstance(speech2text, BiasedSpeech2Text):
        unmix(speech2text)
        del speech2text.attachment, speech2text.adapted
        if transducer := getattr(speech2text, "beam_search_transducer", None):
            transducer.search_algorithm = transducer.search_algorithm.stock
        else:
            del speech2text.beam_search.forward
    return speech2text


def load_speech2text(biasing: Mapping[str, Any] | None = None, whisper: str | None = None, **arguments: Any) -> Any:
    """ESPnet's `Speech2Text`, or a `whisper` checkpoint's, with a block attached: a target for espnet3's configs."""
    from espnet2.bin.asr_inference import Speech2Text

    from earmark_espnet.whisper import WhisperSpeech2Text  # also registers Whisper for the model's own config

    return attach(WhisperSpeech2Text(whisper, **arguments) if whisper else Speech2Text(**arguments), biasing=biasing)


def _adapted_decoder(speech2text: Any, adapter: str | None) -> Any:
    if adapter is None:
        return None
    from earmark_espnet.adapters import load_adapter

    return load_adapter(adapter, getattr(model_of(speech2text), "decoder", None))


def _respell(result: Any, job: Job) -> Any:
    """The texts in any of ESPnet's results: an n-best list, one entry of it, or a timed utterance."""
    if isinstance(result, str):
        return job.biaser.respell(result, job.changes).text
    if isinstance(result, list) and all(isinstance(entry, tuple | list) for entry in result):
        return [_respell(entry, Job(job.biaser) if rank else job) for rank, entry in enumerate(result)]
    return tuple(_respell(part, job) for part in result) if type(result) is tuple else result
