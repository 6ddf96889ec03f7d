"""The acoustic models' outputs, computed once and kept in `exp/cache`."""

from collections.abc import Callable
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch

import earmark
from benchmarks.caching import CACHE, keyed, stamps
from benchmarks.data import Utterance
from earmark.integration.pieces import Piece
from earmark.integration.quiet import quiet
from earmark.io.storage import digest
from earmark.phrases import PhraseList
from earmark.search.correction.draft import Draft
from earmark.search.lexicon.vocabulary import Vocabulary

WAV2VEC2, WHISPER = "facebook/wav2vec2-base-960h", "openai/whisper-tiny.en"
WHISPER_SAMPLES = 30 * 16000
# All that lies between a file and an encoder's output.
ENCODING_CODE = (
    "benchmarks/outputs.py",
    "common/earmark/audio.py",
    "common/earmark/integration/hub.py",
    "common/earmark/integration/products.py",
    "nemo_plugin/earmark_nemo/huggingface.py",
    "espnet_plugin/earmark_espnet/whisper/checkpoint.py",
    "espnet_plugin/earmark_espnet/whisper/encoder.py",
)


def encoded_path(name: str, utterance: Utterance) -> Path:
    folder = keyed(CACHE / name.replace("/", "--"), code=ENCODING_CODE)
    return folder / f"{digest([stamps([utterance.audio]), utterance.span])}.npy"


def cached(name: str, utterance: Utterance, compute: Callable[[torch.Tensor], torch.Tensor]) -> np.ndarray:
    path = encoded_path(name, utterance)
    if not path.exists():
        with torch.inference_mode():
            np.save(path.with_suffix(".new.npy"), compute(torch.from_numpy(utterance.samples())[None]).numpy())
        path.with_suffix(".new.npy").replace(path)
    return np.load(path)


class CtcModel:
    """wav2vec2 as a NeMo model. Its last hidden states are kept, and are also the small models' features."""

    def __init__(self) -> None:
        with quiet():
            import earmark_nemo

            self.model = earmark_nemo.from_huggingface(WAV2VEC2)
        self.labels = list(self.model.decoder.vocabulary)
        self.vocabulary, self.blank = Vocabulary.of([*self.labels, "<blank>"]), len(self.labels)

    def features(self, utterance: Utterance) -> torch.Tensor:
        """(frames, size)"""

        def encode(wave: torch.Tensor) -> torch.Tensor:
            return self.model.encoder(audio_signal=wave, length=torch.tensor([wave.shape[1]]))[0][0].T.half()

        return torch.from_numpy(cached(WAV2VEC2, utterance, encode)).float()

    @torch.no_grad()
    def log_probs(self, utterance: Utterance) -> np.ndarray:
        return self.model.decoder(encoder_output=self.features(utterance).T[None])[0].numpy()


class WhisperInputs(NamedTuple):
    samples: np.ndarray  # for the few utterances that are longer, every system hears the same 30 s
    encoded: torch.Tensor


class WhisperModel:
    """Whisper behind `earmark.load`, with the encoder's kept output for an utterance's first window."""

    def __init__(self, name: str = WHISPER) -> None:
        self.name, self.options = name, {}

    @cached_property
    def recognizer(self) -> earmark.Recognizer:
        return earmark.load(self.name, language="en", device="cpu")

    @property
    def speech2text(self) -> Any:
        return self.recognizer.backend.speech2text

    def inputs(self, utterance: Utterance) -> WhisperInputs:
        def encode(wave: torch.Tensor) -> torch.Tensor:
            wave = wave[:, :WHISPER_SAMPLES]
            return self.speech2text.asr_model.encoder(wave, torch.tensor([wave.shape[1]]))[0][0].half()

        encoded = torch.from_numpy(cached(self.name, utterance, encode)).float()
        return WhisperInputs(utterance.samples()[:WHISPER_SAMPLES], encoded)

    def drafts(
        self, inputs: WhisperInputs, phrases: PhraseList, beam: int, most: int | None = None, **options: Any
    ) -> list[tuple[Piece, Draft]]:
        import earmark_espnet

        backend, encode = self.recognizer.backend, self.recognizer.backend._encode

        def kept_or_encoded(waves: list[np.ndarray]) -> torch.Tensor:
            return inputs.encoded[None] if len(waves[0]) == len(inputs.samples) else encode(waves)

        if options != self.options:
            self.options, backend.attachment = options, earmark_espnet.attach(self.speech2text, **options).attachment
        self.speech2text.beam_search.beam_size = beam
        with patch.object(backend, "_encode", kept_or_encoded):
            return list(islice(self.recognizer.drafts(inputs.samples, phrases), most))


ctc_model, whisper_model = cache(CtcModel), cache(WhisperModel)
