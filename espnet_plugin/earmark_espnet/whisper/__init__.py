"""Whisper as ESPnet components that load Hugging Face weights.

Importing this package registers the encoder and the decoder as `earmark_whisper`, for use in any ESPnet config.
"""

from espnet2.tasks.asr import decoder_choices, encoder_choices

from earmark_espnet.whisper.decoder import WhisperDecoder
from earmark_espnet.whisper.encoder import WhisperEncoder
from earmark_espnet.whisper.speech2text import REGISTERED_NAME, WhisperSpeech2Text
from earmark_espnet.whisper.tokenizer import WhisperTokenizer

__all__ = ["WhisperDecoder", "WhisperEncoder", "WhisperSpeech2Text", "WhisperTokenizer"]

encoder_choices.classes[REGISTERED_NAME] = WhisperEncoder
decoder_choices.classes[REGISTERED_NAME] = WhisperDecoder
