"""Speech from Piper, a local text-to-speech program. It is GPL-3.0, and so an optional extra."""

import json
from pathlib import Path

import numpy as np

from earmark.audio import resample
from earmark.errors import EarmarkError, first_line

SAMPLE_RATE = 16000
REPOSITORY = "rhasspy/piper-voices"


class Voice:
    """A voice of Piper's by its name, such as en_US-ljspeech-medium, or by its .onnx file."""

    def __init__(self, name: str) -> None:
        import onnxruntime
        from piper import PiperConfig, PiperVoice

        model, config = (_fetch(name, suffix) for suffix in ("", ".json"))
        self.config = PiperConfig.from_dict(json.loads(config.read_bytes()))
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # several voices speak at once instead
        self.voice = PiperVoice(onnxruntime.InferenceSession(model, settings, ["CPUExecutionProvider"]), self.config)

    def speak(self, text: str, slowness: float = 1.0) -> np.ndarray:
        """Without the voice's random noise, so the same text always gives the same samples."""
        from piper import SynthesisConfig

        settings = SynthesisConfig(length_scale=slowness, noise_scale=0, noise_w_scale=0)
        sentences = [chunk.audio_float_array for chunk in self.voice.synthesize(text, settings)]
        return resample(np.concatenate([np.empty(0, np.float32), *sentences]), self.config.sample_rate, SAMPLE_RATE)


def _fetch(name: str, suffix: str) -> Path:
    if name.endswith(".onnx"):
        return Path(name + suffix)
    from huggingface_hub import hf_hub_download

    try:
        locale, speaker, quality = name.split("-")
        return Path(
            hf_hub_download(REPOSITORY, f"{locale.split('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx{suffix}")
        )
    except Exception as error:
        raise EarmarkError(f'unknown voice "{name}": {first_line(error)}') from error
