"""ESPnet models and Whisper behind `earmark.load`."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from espnet2.bin import asr_inference, s2t_inference
from espnet2.utils.pretrained import download_pretrained
from humanfriendly import parse_size

from earmark.errors import EarmarkError
from earmark.models import kind_of
from earmark.phrases import PhraseList
from earmark.search.biaser import Biaser
from earmark.transcript import Transcript
from earmark_espnet import attach
from earmark_espnet.searches import model_of
from earmark_espnet.whisper import WhisperSpeech2Text

WINDOW = 30.0  # seconds, unless the model has a window of its own
WHISPER_PIECE = 20.0  # seconds. On joined utterances of dev-other, pieces of 30 s added 1.7 to whisper-tiny.en's WER.
SHORTEST = 0.25  # the subsampling of an encoder fails on less
CTC_WEIGHT = 0.3  # as in most of ESPnet's decoding configs
CHECKPOINTS = ("valid.*.ave.pth", "valid.*.ave_*best.pth", "valid.*.best.pth", "*.pth")  # in the recipes' order


class EspnetBackend:
    def __init__(self, speech2text: Any) -> None:
        self.speech2text = speech2text
        trained = vars(getattr(speech2text, "asr_train_args", None) or speech2text.s2t_train_args)
        self.sample_rate = parse_size(str((trained.get("frontend_conf") or {}).get("fs", 16000)))
        self.padded_to = (trained.get("preprocessor_conf") or {}).get("speech_length")
        self.window = float(self.padded_to or WINDOW)
        self.piece = WHISPER_PIECE if isinstance(speech2text, WhisperSpeech2Text) else self.window
        model = model_of(speech2text)
        self.attachment, self.encoder, self.tokens = speech2text.attachment, model.encoder, model.token_list
        self.blank = self.tokens.index("<blank>") if "<blank>" in self.tokens else None

    @torch.no_grad()
    def shortlist(self, samples: np.ndarray, phrases: PhraseList) -> list[int]:
        if model_of(self.speech2text).ctc is None:
            raise EarmarkError("a shortlist needs a model with a CTC head, or Qwen3-Omni")
        log_probs = self._decode(samples, PhraseList()).listener.log_probs.cpu().numpy()
        return Biaser(phrases, self.attachment.vocabulary, self.attachment.options).shortlist(
            log_probs, self.blank or 0
        )

    def _decode(self, samples: np.ndarray, phrases: PhraseList) -> Any:
        with self.attachment.call(phrases) as call:
            self.speech2text(np.pad(samples, (0, max(round(SHORTEST * self.sample_rate) - len(samples), 0))))
        return call.done[0]

    @torch.no_grad()
    def transcribe(self, samples: np.ndarray, phrases: PhraseList) -> Transcript:
        job = self._decode(samples, phrases)
        vocabulary, names = job.biaser.vocabulary, self.tokens
        ordinary = [names[token] for token in job.tokens if not vocabulary.special[token]]
        tokenizer = self.speech2text.tokenizer
        text = tokenizer.tokens2text(ordinary) if tokenizer else vocabulary.read(job.tokens).text
        times = job.listener.times(job.prompt, job.tokens, self.padded_to or len(samples) / self.sample_rate)
        return job.biaser.transcript(text.strip(), job.changes, job.tokens, times)


def load(name: str, beam: int, device: str, options: dict[str, Any]) -> EspnetBackend:
    language = options.get("language")
    if kind_of(name) == "whisper":
        speech2text = WhisperSpeech2Text(name, language, beam, device=device)
        options = {**options, "language": speech2text.language}
    else:
        path = Path(name).expanduser()
        speech2text = _open(
            _experiment_files(path) if path.exists() else download_pretrained(name), beam, device, language
        )
    return EspnetBackend(attach(speech2text, **options))


def _open(files: dict[str, Any], beam: int, device: str, language: str | None) -> Any:
    kind = "s2t" if "s2t_train_config" in files else "asr"
    config = Path(files[f"{kind}_train_config"])
    trained = yaml.safe_load(config.read_text("utf-8"))
    # A config's paths start at the recipe's folder, which is somewhere above it.
    needed = trained.get("bpemodel") or (trained.get("normalize_conf") or {}).get("stats_file") or "."
    with contextlib.chdir(next((folder for folder in config.resolve().parents if (folder / needed).exists()), ".")):
        if kind == "s2t":
            speech2text = s2t_inference.Speech2Text(**files, beam_size=beam, device=device)
            speech2text.lang_sym = _language_symbol(speech2text, language)
        else:
            trained_weight = (trained.get("model_conf") or {}).get("ctc_weight", 0.5)
            ctc_weight = float(trained_weight) if trained_weight in (0, 1) else CTC_WEIGHT
            speech2text = asr_inference.Speech2Text(**files, beam_size=beam, ctc_weight=ctc_weight, device=device)
    saved = torch.load(files[f"{kind}_model_file"], "cpu", weights_only=True, mmap=True)
    missing = sorted(model_of(speech2text).state_dict().keys() - saved.keys())
    if missing:  # ESPnet leaves those random without a word
        raise EarmarkError(f"{files[f'{kind}_model_file']} lacks {len(missing)} weights, such as {missing[0]}")
    return speech2text


def _experiment_files(path: Path) -> dict[str, Any]:
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    if (folder / "meta.yaml").exists() and path.is_dir():  # a packed model
        meta = yaml.safe_load((folder / "meta.yaml").read_text("utf-8"))
        return {key: str(folder / file) for key, file in {**meta["files"], **meta["yaml_files"]}.items()}
    checkpoints = (
        [file for pattern in CHECKPOINTS for file in sorted(folder.glob(pattern))] if path.is_dir() else [path]
    )
    if not checkpoints or not (folder / "config.yaml").exists():
        raise EarmarkError(f"{folder}: an ESPnet experiment folder holds config.yaml and a .pth file")
    trained = yaml.safe_load((folder / "config.yaml").read_text("utf-8"))
    kind = "s2t" if "speech_length" in (trained.get("preprocessor_conf") or {}) else "asr"
    return {f"{kind}_train_config": str(folder / "config.yaml"), f"{kind}_model_file": str(checkpoints[0])}


def _language_symbol(speech2text: Any, language: str | None) -> str:
    """OWSM names languages by two letters or by three, depending on its version."""
    import langcodes

    code = langcodes.Language.get(language or "en")
    for symbol in (f"<{code.to_alpha3()}>", f"<{code.language}>"):
        if symbol in speech2text.s2t_model.token_list:
            return symbol
    raise EarmarkError(f'the model has no language "{language or "en"}"')
