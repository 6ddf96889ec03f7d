"""NeMo models behind `earmark.load`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from nemo.collections.asr.models import ASRModel
from omegaconf import OmegaConf, open_dict
from torch.nn.utils.rnn import pad_sequence

from earmark.errors import EarmarkError
from earmark.integration.backend import GPU_BATCH, BatchingBackend
from earmark.integration.discovery import ModelSource
from earmark.integration.hub import choose_device
from earmark.integration.pieces import Piece
from earmark.phrases import PhraseList
from earmark.search.correction.draft import Draft
from earmark.search.evidence.alignment import token_spans
from earmark_nemo.attaching import attach
from earmark_nemo.construction import finishing, restore_from
from earmark_nemo.decoding import BiasedCTC, BiasedTransducer, current_decoding, require_decodings
from earmark_nemo.entry import is_huggingface_ctc
from earmark_nemo.huggingface import BLOCK as WAV2VEC2_BLOCK
from earmark_nemo.huggingface import Wav2Vec2, from_huggingface
from earmark_nemo.hypotheses import as_list, nbest_of
from earmark_nemo.prompts import canary_prompt, language_index
from earmark_nemo.tokens import is_attention, tokens_of

CPU_BATCH = 4  # NeMo's own default
WAV2VEC2_PIECE = 12.0  # seconds. On joined utterances of dev-other, pieces of 30 s added 1.8 to its WER.
SHORTEST = 1.0  # NeMo pads anything shorter on both sides, which would shift its times


class NemoBackend(BatchingBackend):
    """CTC models and transducers decode greedily, as their configs say: correction needs no beam."""

    may_overlap = True

    def __init__(self, model: Any, language: str | None) -> None:
        super().__init__(tokens_of(model.decoding), model.attachment)
        self.model, self.sample_rate = model, model.preprocessor._sample_rate
        self.encoder = None if model.injection else model.encoder
        self.blank = getattr(model.decoding, "blank_id", None)
        self.piece = WAV2VEC2_PIECE if WAV2VEC2_BLOCK in model.cfg else self.window
        self.batch_size = CPU_BATCH if model.device.type == "cpu" else GPU_BATCH
        self.language = language
        self._told(language)  # refuses now a language that the model lacks

    def cast(self, dtype: torch.dtype) -> None:
        """The features are still computed in single precision."""
        for part in self.model.children():
            if part is not self.model.preprocessor or isinstance(part, Wav2Vec2):
                part.to(dtype)
        self.model.preprocessor.register_forward_hook(lambda _, __, output: _features_as(dtype, self.model, *output))

    def export(self, phrases: PhraseList, output: Path) -> None:
        from earmark_nemo.export import export

        export(self.model, phrases, output)

    @torch.inference_mode()
    def draft_batch(self, pieces: Sequence[Piece]) -> list[tuple[Piece, Draft]]:
        least, decoding = round(SHORTEST * self.sample_rate), current_decoding(self.model)
        waves = [torch.from_numpy(np.pad(each.samples, (0, max(least - len(each.samples), 0)))) for each in pieces]
        with self.attachment.deferring([piece.phrases for piece in pieces]) as drafts:
            results = self._decode(decoding, waves, pieces[0].recording.language or self.language)
        seconds = self.model.cfg.preprocessor.window_stride * getattr(self.model.encoder, "subsampling_factor", 0)
        for draft, result in zip(drafts, results, strict=True):
            draft.text = " ".join(decoding.text_of(draft.ordinary_tokens).split())
            frames = _token_frames(decoding, nbest_of(result)[0])
            draft.times = frames * seconds if frames is not None and seconds else None
        return list(zip(pieces, drafts, strict=True))

    def _told(self, language: str | None) -> tuple[list[int] | None, int | None]:
        """Canary's prompt, and Nemotron's index."""
        prompt = canary_prompt(self.model, language) if is_attention(self.model.decoding) else None
        return prompt, language_index(self.model, language)

    def _decode(self, decoding: Any, waves: list[torch.Tensor], language: str | None) -> list[Any]:
        """The two steps of `transcribe` that matter, without its data loader and its walks over all the weights."""
        model, rows, (prompt, index) = self.model, len(waves), self._told(language)
        lengths = torch.tensor([len(wave) for wave in waves], device=model.device)
        inputs = {
            "input_signal": pad_sequence(waves, batch_first=True).to(model.device),
            "input_signal_length": lengths,
        }
        if index is not None:
            inputs["prompt_indices"] = lengths.new_tensor([index] * rows)
        if prompt:
            *_, encoded, mask = model(**inputs)
            return decoding.decode_predictions_tensor(encoded, mask, lengths.new_tensor([prompt] * rows), True)
        output, frames = model(**inputs)[:2]
        if isinstance(decoding, BiasedTransducer):
            return decoding.rnnt_decoder_predictions_tensor(output, frames, return_hypotheses=True)
        log_probs = model.ctc_decoder(encoder_output=output) if hasattr(model, "ctc_decoder") else output
        return decoding.ctc_decoder_predictions_tensor(log_probs, frames, return_hypotheses=True)


def load(source: ModelSource, beam: int, device: str | None, options: dict[str, Any]) -> NemoBackend:
    model = open_model(source, options.get("language")).to(choose_device(device)).eval()
    require_decodings(model)
    wanted: dict[str, Any] = {"strategy": "greedy_batch"}
    if is_attention(model.decoding):
        wanted = {"strategy": "beam", "beam": {"beam_size": beam}}
    elif getattr(model.decoding, "durations", None):
        wanted["tdt_include_token_duration"] = True
    if any(model.cfg.decoding.get(key) != value for key, value in wanted.items()):
        with open_dict(model.cfg.decoding):
            model.cfg.decoding.merge_with(wanted)
        model.change_decoding_strategy(model.cfg.decoding)
    attach(model, **options)
    if model.injection and hasattr(model, "ctc_decoder"):  # the adapter was trained for that head
        model.change_decoding_strategy(OmegaConf.create({"strategy": "greedy_batch"}), "ctc", verbose=False)
    return NemoBackend(model, model.attachment.options.language)


def open_model(source: ModelSource, language: str | None = None) -> Any:
    names = [name for name in source.files if name.endswith(".nemo")]
    if len(names) > 1:
        raise EarmarkError(f"{source.name} holds {len(names)} .nemo files: name one, on this machine")
    if names and not source.is_local:
        return restore_from(hf_hub_download(source.name, names[0]), map_location="cpu")
    if names:
        return restore_from(source.path / names[0] if source.path.is_dir() else source.path, map_location="cpu")
    if is_huggingface_ctc(source):
        return from_huggingface(source.name, language)
    with finishing():
        return ASRModel.from_pretrained(source.name, map_location="cpu")


def _features_as(dtype: torch.dtype, model: Any, features: torch.Tensor, lengths: torch.Tensor) -> Any:
    """wav2vec2 takes samples, which it normalizes before it rounds them."""
    return features if isinstance(model.encoder, Wav2Vec2) else features.to(dtype), lengths


def _token_frames(decoding: Any, hypothesis: Any) -> np.ndarray | None:
    """(tokens, 2), if the decoding tells them."""
    if isinstance(decoding, BiasedCTC):
        return token_spans(np.array(as_list(hypothesis.y_sequence), int), decoding.blank_id)
    if not isinstance(decoding, BiasedTransducer):
        return None
    stamps = hypothesis.timestamp
    starts = np.array(as_list(stamps["timestep"] if isinstance(stamps, dict) else stamps))
    durations = as_list(hypothesis.token_duration) if decoding.durations and len(starts) else 1
    return np.array([starts, starts + np.maximum(durations, 1)]).T
