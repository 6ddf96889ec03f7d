"""`attach` and `detach`, and the report of what a list changed."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from espnet2.legacy.nets.beam_search import BeamSearch

from earmark.errors import EarmarkError
from earmark.integration.attachment import Attachment
from earmark.integration.block import read_block
from earmark.integration.hooks import require_hooks
from earmark.integration.mixins import mix, unmix
from earmark.phrases import Phrases
from earmark.search.lexicon.vocabulary import Vocabulary
from earmark.transcript import Transcript
from earmark_espnet.evidence import model_of
from earmark_espnet.searches import BiasedBeamSearch, BiasedOnlineSearch, BiasedSearch, BiasedTransducerSearch
from earmark_espnet.speech2text import BiasedSpeech2Text

# The private parts of ESPnet that each kind of `Speech2Text` is biased through.
ASR_HOOKS = ("_hyps_to_results", "_batch_decode_padded", "_can_batch_decode")
S2T_HOOKS = ("_hyps_to_results", "_window_utterances", "_collapse_ctc_path", "_decode_long_ctc", "ctc_log_probs")
STREAMING_HOOKS = ("assemble_hyps", "beam_search.encbuffer", "beam_search.block_size")
SEARCH_HOOKS = ("beam_search._primer_length", "beam_search.full_scorers", "beam_search.hyp_primer")
PROMPT_HOOKS = ("beam_search._primers",)
TRANSDUCER_HOOKS = ("beam_search_transducer.search_algorithm",)


def attach(
    speech2text: Any, phrases: Phrases = None, *, biasing: Mapping[str, Any] | None = None, **options: Any
) -> Any:
    """Bias a `Speech2Text` in place. Arguments take the place of the values in a config's `biasing` block."""
    _check_search(speech2text)
    language = getattr(speech2text, "language", None)
    block = {"language": language, **(biasing or {})} if isinstance(biasing, Mapping | None) else biasing
    listed, settings = read_block(block, phrases, **options)
    is_prompted = bool(settings.prompt or settings.context)
    if is_prompted and not hasattr(speech2text.tokenizer, "previous_text"):
        raise EarmarkError("of ESPnet's models, only Whisper takes text in its prompt: leave out prompt and context")
    require_hooks("espnet", speech2text, *_hooks_of(speech2text), *(PROMPT_HOOKS if is_prompted else ()))
    attachment = Attachment(listed, Vocabulary.of(model_of(speech2text).token_list), settings)
    adapted = _adapted_decoder(speech2text, settings.adapter)

    detach(speech2text)
    speech2text.attachment, speech2text.adapted, speech2text.reports = attachment, adapted, {}
    speech2text.biased_search = _biased_search(speech2text)
    speech2text.biased_search.install()
    mix(speech2text, BiasedSpeech2Text)
    return speech2text


def detach(speech2text: Any) -> Any:
    """The stock `Speech2Text` again."""
    if isinstance(speech2text, BiasedSpeech2Text):
        unmix(speech2text)
        speech2text.biased_search.remove()
        for name in ("attachment", "adapted", "reports", "biased_search"):
            delattr(speech2text, name)
    return speech2text


@contextmanager
def reporting(speech2text: Any) -> Iterator[list[Transcript]]:
    """Gathers a `Transcript`, with its draft and its matches, for each utterance that this thread's calls return."""
    if not isinstance(speech2text, BiasedSpeech2Text):
        raise EarmarkError("there is nothing to report before earmark_espnet.attach")
    reports, thread = speech2text.reports, threading.get_ident()
    reports[thread] = []
    try:
        yield reports[thread]
    finally:
        reports.pop(thread, None)


def load_speech2text(biasing: Mapping[str, Any] | None = None, whisper: str | None = None, **arguments: Any) -> Any:
    """ESPnet's `Speech2Text`, or a `whisper` checkpoint's, with a block attached: a target for espnet3's configs."""
    from espnet2.bin.asr_inference import Speech2Text

    from earmark_espnet.whisper import WhisperSpeech2Text  # also registers Whisper for the model's own config

    return attach(WhisperSpeech2Text(whisper, **arguments) if whisper else Speech2Text(**arguments), biasing=biasing)


def _check_search(speech2text: Any) -> None:
    search, transducer = getattr(speech2text, "beam_search", None), _transducer_of(speech2text)
    if getattr(transducer, "multi_blank_durations", [1]) != [1] or not (isinstance(search, BeamSearch) or transducer):
        name = type(search or transducer or speech2text).__name__
        raise EarmarkError(
            f"cannot bias {name}: use the Speech2Text of asr_inference, asr_inference_streaming or s2t_inference, "
            "without time_sync, partial_ar, hugging_face_decoder or a multi-blank transducer"
        )


def _hooks_of(speech2text: Any) -> tuple[str, ...]:
    """The mixin has these methods too, so a model that is attached already was checked then."""
    if _transducer_of(speech2text):
        return *ASR_HOOKS, *TRANSDUCER_HOOKS
    if _is_streaming(speech2text):
        return *STREAMING_HOOKS, *SEARCH_HOOKS
    return *(S2T_HOOKS if hasattr(speech2text, "s2t_model") else ASR_HOOKS), *SEARCH_HOOKS


def _biased_search(speech2text: Any) -> BiasedSearch:
    if transducer := _transducer_of(speech2text):
        return BiasedTransducerSearch(speech2text, transducer, "search_algorithm")
    kind = BiasedOnlineSearch if _is_streaming(speech2text) else BiasedBeamSearch
    return kind(speech2text, speech2text.beam_search, "forward")


def _transducer_of(speech2text: Any) -> Any:
    return getattr(speech2text, "beam_search_transducer", None)


def _is_streaming(speech2text: Any) -> bool:
    return hasattr(speech2text, "apply_frontend")


def _adapted_decoder(speech2text: Any, adapter: str | None) -> Any:
    if adapter is None:
        return None
    from earmark_espnet.adapters import load_adapter

    return load_adapter(adapter, getattr(model_of(speech2text), "decoder", None))
