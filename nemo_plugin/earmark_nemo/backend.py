"""NeMo models behind `earmark.load`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from nemo.collections.asr.models import ASRModel
from omegaconf import OmegaConf, open_dict

from earmark.errors import EarmarkError
from earmark.integration.backend import Backend
from earmark.integration.discovery import ModelSource
from earmark.integration.hub import choose_device
from earmark.phrases import PhraseList
from earmark.search.correction.draft import Draft
from earmark.search.evidence.alignment import token_spans
from earmark_nemo.attaching import attach
from earmark_nemo.construction import finishing, restore_from
from earmark_nemo.decoding import BiasedCTC, BiasedTransducer, current_decoding
from earmark_nemo.entry import is_huggingface_ctc
from earmark_nemo.huggingface import BLOCK as WAV2VEC2_BLOCK
from earmark_nemo.huggingface import from_huggingface
from earmark_nemo.hypotheses import as_list, nbest_of
from earmark_nemo.tokens import tokens_of

WAV2VEC2_PIECE = 12.0  # seconds. On joined utterances of dev-other, pieces of 30 s added 1.8 to its WER.
SHORTEST = 1.0  # NeMo pads anything shorter on both sides, which would shift its times


class NemoBackend(Backend):
    """CTC models and transducers decode greedily, as their configs say: correction needs no beam."""

    def __init__(self, model: Any, prompt: dict[str, str]) -> None:
        super().__init__(tokens_of(model.decoding), model.attachment)
        self.model, self.prompt, self.sample_rate = model, prompt, model.preprocessor._sample_rate
        self.encoder = None if model.injection else model.encoder
        self.blank = getattr(model.decoding, "blank_id", None)
        self.piece = WAV2VEC2_PIECE if WAV2VEC2_BLOCK in model.cfg else self.window

    def export(self, phrases: PhraseList, output: Path) -> None:
        from earmark_nemo.export import export

        export(self.model, phrases, output)

    def draft(self, samples: np.ndarray, phrases: PhraseList) -> Draft:
        wave = torch.from_numpy(np.pad(samples, (0, max(round(SHORTEST * self.sample_rate) - len(samples), 0))))
        decoding = current_decoding(self.model)
        with self.attachment.deferring(phrases) as drafts:
            best = nbest_of(self._decode(decoding, wave))[0]
        (draft,), frames = drafts, _token_frames(decoding, best)
        draft.text = " ".join(decoding.text_of(draft.ordinary_tokens).split())
        seconds = self.model.cfg.preprocessor.window_stride * getattr(self.model.encoder, "subsampling_factor", 0)
        draft.times = frames * seconds if frames is not None and seconds else None
        return draft

    @torch.inference_mode()
    def _decode(self, decoding: Any, wave: torch.Tensor) -> Any:
        """The two steps of `transcribe` that matter, without its data loader and its walks over all the weights."""
        model = self.model
        if not isinstance(decoding, BiasedCTC | BiasedTransducer):
            return model.stock.transcribe([wave], return_hypotheses=True, verbose=False, **self.prompt)[0]
        signal, length = wave[None].to(model.device), torch.tensor([len(wave)], device=model.device)
        output, lengths = model(input_signal=signal, input_signal_length=length)[:2]
        if isinstance(decoding, BiasedTransducer):
            return decoding.rnnt_decoder_predictions_tensor(output, lengths, return_hypotheses=True)[0]
        log_probs = model.ctc_decoder(encoder_output=output) if hasattr(model, "ctc_decoder") else output
        return decoding.ctc_decoder_predictions_tensor(log_probs, lengths, return_hypotheses=True)[0]


def load(source: ModelSource, beam: int, device: str | None, options: dict[str, Any]) -> NemoBackend:
    model, language = open_model(source).to(choose_device(device)).eval(), options.get("language")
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


def open_model(source: ModelSource) -> Any:
    path = source.path
    files = sorted(path.glob("*.nemo")) if path.is_dir() else [path] if path.suffix == ".nemo" else []
    if len(files) > 1:
        raise EarmarkError(f"{source.name} holds {len(files)} .nemo files: name one")
    if files:
        return restore_from(files[0], map_location="cpu")
    if is_huggingface_ctc(source):
        return from_huggingface(source.name)
    with finishing():
        return ASRModel.from_pretrained(source.name, map_location="cpu")


def _token_frames(decoding: Any, hypothesis: Any) -> np.ndarray | None:
    """(tokens, 2), if the decoding tells them."""
    if isinstance(decoding, BiasedCTC):
        return token_spans(np.array(as_list(hypothesis.y_sequence), int), decoding.blank_id)
    if not isinstance(decoding, BiasedTransducer):
        return None
    stamps = hypothesis.timestamp
    starts = np.array(as_list(stamps["timestep"] if isinstance(stamps, dict) else stamps))
    return np.array([starts, starts + 1]).T
