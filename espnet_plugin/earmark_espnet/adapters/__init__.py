"""Whisper with a trained adapter, as ESPnet decoders. Importing this package registers them for ESPnet's configs."""

from typing import Any

from espnet2.tasks.asr import decoder_choices

from earmark.adapters.files import Adapter
from earmark_espnet.adapters.base import AdaptedDecoder
from earmark_espnet.adapters.context_attention import ContextAttentionDecoder
from earmark_espnet.adapters.dynamic_vocabulary import DynamicVocabularyDecoder
from earmark_espnet.adapters.lookahead import LookaheadDecoder, LookaheadScorer
from earmark_espnet.whisper import WhisperDecoder

__all__ = ["ContextAttentionDecoder", "DynamicVocabularyDecoder", "LookaheadDecoder", "LookaheadScorer", "load_adapter"]

DECODERS = {kind.method: kind for kind in (ContextAttentionDecoder, DynamicVocabularyDecoder, LookaheadDecoder)}
decoder_choices.classes.update({f"earmark_{method.replace('-', '_')}": kind for method, kind in DECODERS.items()})


def load_adapter(name: str, base: Any) -> AdaptedDecoder:
    """A decoder that adds an adapter to a Whisper decoder, which itself stays as it is."""
    adapter = Adapter(name)
    adapter.check(DECODERS, base.output.weight if isinstance(base, WhisperDecoder) else None)
    decoder = DECODERS[adapter.method].around(base, adapter.settings)
    adapter.load_into(decoder.trained())
    return decoder.to(base.output.weight).eval()
