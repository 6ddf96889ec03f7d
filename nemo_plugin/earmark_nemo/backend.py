"""NeMo models behind `earmark.load`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from nemo.collections.asr.models import ASRModel
from omegaconf import OmegaConf, open_dict

from earmark.errors import EarmarkError
from earmark.models import kind_of
from earmark.phrases import PhraseList
from earmark.search.alignment import token_spans
from earmark.search.biaser import Biaser
from earmark.transcript import Transcript
from earmark_nemo import attach, from_huggingface, restore_from
from earmark_nemo.construction import finishing
from earmark_nemo.decoding import BiasedCTC, BiasedTransducer, current_decoding
from earmark_nemo.huggingface import BLOCK as WAV2VEC2_BLOCK
from earmark_nemo.hypotheses import as_list
from earmark_nemo.tokens import tokens_of

WINDOW = 30.0  # seconds; the models were trained on utterances of 20 to 40 s
WAV2VEC2_PIECE = 12.0  # seconds. On joined utterances of dev-other, pieces of 30 s added 1.8 to its WER.
SHORTEST = 1.0  # NeMo pads anything shorter on both sides, which would shift its times


class NemoBackend:
    """CTC models and transducers decode greedily, as their configs say: the spotter and the verifier need no beam."""

    window = WINDOW

    def __init__(self, model: Any, prompt: dict[str, str]) -> None:
        self.model, self.prompt, self.sample_rate = model, prompt, model.preprocessor._sample_rate
        self.attachment, self.encoder, self.tokens = model.attachment, model.encoder, tokens_of(model.decoding)
        self.encoder = None if model.injection else self.encoder
        self.blank = getattr(model.decoding, "blank_id", None)
        self.piece = WAV2VEC2_PIECE if WAV2VEC2_BLOCK in model.cfg else WINDOW

    @torch.inference_mode()
    def shortlist(self, samples: np.ndarray, phrases: PhraseList) -> list[int]:
        if not hasattr(self.model, "ctc_decoder") and not isinstance(self.model.decoding, BiasedCTC):
            raise EarmarkError("a shortlist needs a model with a CTC head, or Qwen3-Omni")
        with self.attachment.call(phrases):
            log_probs = self._log_probs(self._forward(self._padded(samples))[0])[0].float().cpu().numpy()
        return Biaser(phrases, self.attachment.vocabulary, self.attachment.options).shortlist(
            log_probs, log_probs.shape[1] - 1
        )

    def export(self, phrases: PhraseList, output: Path) -> None:
        from earmark_nemo.export import export

        export(self.model, phrases, output)

    def transcribe(self, samples: np.ndarray, phrases: PhraseList) -> Transcript:
        with self.model.attachment.call(phrases) as call:
            result = self._decode(self._padded(samples))
        (job,) = call.done
        decoding = current_decoding(self.model)
        tokens, frames = self._tokens(decoding, result[0] if isinstance(result, list) else result)
        ordinary = [token for token in tokens if not job.biaser.vocabulary.special[token]]
        text = " ".join(decoding.decode_ids_to_str(ordinary).split())
        seconds = self.model.cfg.preprocessor.window_stride * getattr(self.model.encoder, "subsampling_factor", 0)
        times = frames * seconds if frames is not None and seconds else None
        return job.biaser.transcript(text, job.changes, tokens, times)

    @torch.inference_mode()
    def _decode(self, wave: torch.Tensor) -> Any:
        """The two steps of `transcribe` that matter, without its data loader and its walks over all the weights."""
        decoding = current_decoding(self.model)
        if not isinstance(decoding, BiasedCTC | BiasedTransducer):
            return self.model.transcribe([wave], return_hypotheses=True, verbose=False, **self.prompt)[0]
        output, lengths = self._forward(wave)
        if isinstance(decoding, BiasedTransducer):
            return decoding.rnnt_decoder_predictions_tensor(output, lengths, return_hypotheses=True)[0]
        return decoding.ctc_decoder_predictions_tensor(self._log_probs(output), lengths, return_hypotheses=True)[0]

    def _padded(self, samples: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.pad(samples, (0, max(round(SHORTEST * self.sample_rate) - len(samples), 0))))

    def _forward(self, wave: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        signal, length = wave[None].to(self.model.device), torch.tensor([len(wave)], device=self.model.device)
        return self.model(input_signal=signal, input_signal_length=length)[:2]

    def _log_probs(self, output: torch.Tensor) -> torch.Tensor:
        return self.model.ctc_decoder(encoder_output=output) if hasattr(self.model, "ctc_decoder") else output

    @staticmethod
    def _tokens(decoding: Any, hypothesis: Any) -> tuple[list[int], np.ndarray | None]:
        """A hypothesis's tokens, and their (tokens, 2) frames if it has them."""
        labels = np.array(as_list(hypothesis.y_sequence), int)
        if isinstance(decoding, BiasedCTC):
            spans = token_spans(labels, decoding.blank_id)
            return labels[spans[:, 0]].tolist(), spans
        if not isinstance(decoding, BiasedTransducer):
            return labels.tolist(), None
        stamps = hypothesis.timestamp
        starts = np.array(as_list(stamps["timestep"] if isinstance(stamps, dict) else stamps))
        return labels.tolist(), np.array([starts, starts + 1]).T


def load(name: str, beam: int, device: str, options: dict[str, Any]) -> NemoBackend:
    model, language = open_model(name).to(device).eval(), options.get("language")
    prompt = {"source_lang": language, "target_lang": language} if language else {}
    if hasattr(model, "transf_decoder"):
        with open_dict(model.cfg.decoding):
            model.cfg.decoding.merge_with({"strategy": "beam", "beam": {"beam_size": beam}})
        model.change_decoding_strategy(model.cfg.decoding)
    elif current_decoding(model).cfg.strategy != "greedy_batch":
        with open_dict(model.cfg.decoding):
            model.cfg.decoding.strategy = "greedy_batch"
        model.change_decoding_strategy(model.cfg.decoding)
    attach(model, **options)
    if model.injection and hasattr(model, "ctc_decoder"):  # the adapter was trained for that head
        model.change_decoding_strategy(OmegaConf.create({"strategy": "greedy_batch"}), "ctc", verbose=False)
    return NemoBackend(model, prompt)


def open_model(name: str) -> Any:
    path = Path(name).expanduser()
    files = sorted(path.glob("*.nemo")) if path.is_dir() else [path] if path.suffix == ".nemo" else []
    if len(files) > 1:
        raise EarmarkError(f"{name} holds {len(files)} .nemo files: name one")
    if files:
        return restore_from(files[0], map_location="cpu")
    if kind_of(name) == "ctc":
        return from_huggingface(name)
    with finishing():
        return ASRModel.from_pretrained(name, map_location="cpu")
