"""ESPnet's own models behind `earmark.load`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from humanfriendly import parse_size
from torch.nn.utils.rnn import pad_sequence
from torch.utils._pytree import tree_map_only

from earmark.integration.backend import GPU_BATCH, BatchingBackend
from earmark.integration.discovery import ModelSource
from earmark.integration.hooks import require_hooks
from earmark.integration.hub import choose_device
from earmark.integration.pieces import Piece
from earmark.phrases import PhraseList
from earmark.search.correction.draft import Draft
from earmark.search.evidence.ctc import CtcEvidence
from earmark.search.evidence.transducer import TransducerEvidence
from earmark_espnet.attaching import attach
from earmark_espnet.evidence import ctc_evidence, model_of
from earmark_espnet.loading import language_symbol, open_model

SHORTEST = 0.25  # seconds; the subsampling of an encoder fails on less
PREFIX = 2  # OWSM-CTC's encoder puts a frame for the language and one for the task before those of the audio


class EspnetBackend(BatchingBackend):
    """On a CPU it takes one piece at a time by default, as ESPnet's encoders hear a little of a batch's padding."""

    may_overlap = True

    def __init__(self, speech2text: Any) -> None:
        model = model_of(speech2text)
        super().__init__(model.token_list, speech2text.attachment)
        self.speech2text, self.encoder = speech2text, model.encoder
        trained = vars(getattr(speech2text, "asr_train_args", None) or speech2text.s2t_train_args)
        self.sample_rate = parse_size(str((trained.get("frontend_conf") or {}).get("fs", self.sample_rate)))
        self.padded_to = (trained.get("preprocessor_conf") or {}).get("speech_length")
        self.window = self.piece = float(self.padded_to or self.window)
        self.blank = self.tokens.index("<blank>") if "<blank>" in self.tokens else None
        self.batch_size = 1 if speech2text.device == "cpu" else GPU_BATCH
        self.is_ctc_only = getattr(speech2text, "ctc_only", False)
        require_hooks("espnet", speech2text, *(["_encode"] if self.is_ctc_only else []))

    def cast(self, dtype: torch.dtype) -> None:
        """Only the encoder's products: ESPnet would otherwise round the samples and a search's scores too."""
        if dtype != torch.float32:
            self.encoder.forward = torch.autocast(torch.device(self.speech2text.device).type, dtype)(
                self.encoder.forward
            )
            self.encoder.register_forward_hook(lambda _, __, output: tree_map_only(torch.Tensor, _widened, output))

    @torch.no_grad()
    def draft_batch(self, pieces: Sequence[Piece]) -> list[tuple[Piece, Draft]]:
        least = round((self.padded_to or SHORTEST) * self.sample_rate)  # OWSM was trained on whole windows
        waves = [torch.from_numpy(np.pad(each.samples, (0, max(least - len(each.samples), 0)))) for each in pieces]
        with self.attachment.call([]):
            if hasattr(self.speech2text, "lang_sym"):
                language = pieces[0].recording.language or self.attachment.options.language
                self.speech2text.lang_sym = language_symbol(self.speech2text, language)
            drafts = (
                self._best_paths(waves) if self.is_ctc_only else self._search(waves, [each.phrases for each in pieces])
            )
            for draft, wave in zip(drafts, waves, strict=True):
                shares = _shares_of_time(draft, PREFIX * self.is_ctc_only)
                draft.times = None if shares is None else shares * len(wave) / self.sample_rate
                if tokenizer := self.speech2text.tokenizer:
                    draft.text = tokenizer.tokens2text([self.tokens[token] for token in draft.ordinary_tokens])
                draft.text = draft.text.strip()
        return list(zip(pieces, drafts, strict=True))

    def _best_paths(self, waves: list[torch.Tensor]) -> list[Draft]:
        """As OWSM-CTC's authors decode it. A search of prefixes over its 50,000 tokens takes seconds for each."""
        encoded, _ = self.speech2text._encode(torch.stack(waves), "<na>", None, None)
        evidence = ctc_evidence(model_of(self.speech2text), encoded)
        return [evidence.greedy_draft(self.attachment.vocabulary, row) for row in range(len(waves))]

    def _search(self, waves: list[torch.Tensor], lists: list[PhraseList]) -> list[Draft]:
        speech2text, lengths = self.speech2text, torch.tensor([len(wave) for wave in waves])
        if len(waves) == 1 or not (self.padded_to or speech2text._can_batch_decode()):  # such as a transducer
            return [self._search_one(wave, phrases) for wave, phrases in zip(waves, lists, strict=True)]
        order = list(range(len(waves))) if self.padded_to else torch.sort(lengths, descending=True)[1].tolist()
        decode = speech2text.batch_decode if self.padded_to else speech2text._batch_decode_padded
        with self.attachment.deferring([lists[row] for row in order]) as drafts:
            decode(pad_sequence(waves, batch_first=True), lengths)
        return [drafts[order.index(row)] for row in range(len(waves))]

    def _search_one(self, wave: torch.Tensor, phrases: PhraseList) -> Draft:
        with self.attachment.deferring([phrases]) as drafts:
            self.speech2text(wave)
        return drafts[0]


def load(source: ModelSource, beam: int, device: str | None, options: dict[str, Any]) -> EspnetBackend:
    speech2text = open_model(source.name, beam, choose_device(device), options.get("language"))
    return EspnetBackend(attach(speech2text, **options))


def _widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.float() if tensor.is_floating_point() else tensor


def _shares_of_time(draft: Draft, prefix: int) -> np.ndarray | None:
    """Where each token starts and ends among the audio's frames, from 0 to 1: (tokens, 2)."""
    for evidence in draft.evidence if draft.tokens else ():
        if isinstance(evidence, CtcEvidence) and (posteriors := evidence.posteriors(draft)).is_aligned:
            return np.maximum(posteriors.spans - prefix, 0) / (len(posteriors.path) - prefix)
        if isinstance(evidence, TransducerEvidence):
            frames = np.array(evidence.frames_of(draft))
            return np.array([frames, frames + 1]).T / len(evidence.encoded[draft.row])
    return None
