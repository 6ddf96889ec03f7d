"""ESPnet's own models behind `earmark.load`."""

from typing import Any

import numpy as np
from humanfriendly import parse_size

from earmark.integration.backend import Backend
from earmark.integration.discovery import ModelSource
from earmark.integration.hub import choose_device
from earmark.phrases import PhraseList
from earmark.search.correction.draft import Draft
from earmark.search.evidence.ctc import CtcEvidence
from earmark.search.evidence.transducer import TransducerEvidence
from earmark_espnet.attaching import attach
from earmark_espnet.evidence import model_of
from earmark_espnet.loading import open_model

SHORTEST = 0.25  # seconds; the subsampling of an encoder fails on less


class EspnetBackend(Backend):
    def __init__(self, speech2text: Any) -> None:
        model = model_of(speech2text)
        super().__init__(model.token_list, speech2text.attachment)
        self.speech2text, self.encoder = speech2text, model.encoder
        trained = vars(getattr(speech2text, "asr_train_args", None) or speech2text.s2t_train_args)
        self.sample_rate = parse_size(str((trained.get("frontend_conf") or {}).get("fs", self.sample_rate)))
        self.padded_to = (trained.get("preprocessor_conf") or {}).get("speech_length")
        self.window = self.piece = float(self.padded_to or self.window)
        self.blank = self.tokens.index("<blank>") if "<blank>" in self.tokens else None

    def draft(self, samples: np.ndarray, phrases: PhraseList) -> Draft:
        padded = np.pad(samples, (0, max(round(SHORTEST * self.sample_rate) - len(samples), 0)))
        with self.attachment.deferring(phrases) as drafts:
            self.speech2text(padded)
            draft = drafts[0] if drafts else Draft.of([], self.attachment.vocabulary)
            shares = _shares_of_time(draft)
        draft.times = None if shares is None else shares * (self.padded_to or len(padded) / self.sample_rate)
        if tokenizer := self.speech2text.tokenizer:
            draft.text = tokenizer.tokens2text([self.tokens[token] for token in draft.ordinary_tokens])
        draft.text = draft.text.strip()
        return draft


def load(source: ModelSource, beam: int, device: str | None, options: dict[str, Any]) -> EspnetBackend:
    speech2text = open_model(source.name, beam, choose_device(device), options.get("language"))
    return EspnetBackend(attach(speech2text, **options))


def _shares_of_time(draft: Draft) -> np.ndarray | None:
    """Where each token starts and ends among the encoder's frames, from 0 to 1: (tokens, 2)."""
    for evidence in draft.evidence if draft.tokens else ():
        if isinstance(evidence, CtcEvidence) and (posteriors := evidence.posteriors(draft)).is_aligned:
            return posteriors.spans / len(posteriors.path)
        if isinstance(evidence, TransducerEvidence):
            frames = np.array(evidence.frames_of(draft))
            return np.array([frames, frames + 1]).T / len(evidence.encoded[draft.row])
    return None
