"""earmark and its peers on wav2vec2."""

from collections import defaultdict
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from benchmarks.outputs import ctc_model
from benchmarks.systems.base import Listed, System, once_if_shared
from earmark import Options, PhraseList
from earmark.search.biaser import Biaser, correct
from earmark.search.correction.draft import Draft
from earmark.search.evidence.alignment import token_spans
from earmark.search.evidence.ctc import CtcEvidence
from earmark.search.lexicon.index import Index
from earmark.search.shortlist import shortlist

BEAM_THRESHOLD = 20.0  # nats, for NeMo's two methods


class LetterTokenizer:
    """What NeMo's methods need of a tokenizer, for a model of letters."""

    def __init__(self) -> None:
        labels = ctc_model().labels
        self.labels = [*(label.replace(" ", "▁") for label in labels), "<blank>", *(f"▁{label}" for label in labels)]
        self.vocab_size, self.numbers = len(labels), {label: i for i, label in enumerate(labels)}

    def text_to_ids(self, text: str) -> list[int]:
        return [self.numbers[letter] for letter in text]

    def ids_to_tokens(self, ids: list[int]) -> list[str]:
        return [self.labels[i] for i in ids]


letters = cache(LetterTokenizer)


def forms(phrases: Listed) -> dict[str, list[str]]:
    """The ways to say each phrase in the model's letters. A peer gets those that earmark derives from a glossary."""
    if not isinstance(phrases, PhraseList):
        return {text: [text] for text in phrases}
    if "forms" not in phrases.compiled:
        index, found = Index.of(phrases, "en").complete, defaultdict(list)
        for form, key in enumerate(index.keys):
            if key and set(key) <= letters().numbers.keys():
                found[index.text(form).lower()].append(key)
        phrases.compiled["forms"] = found
    return phrases.compiled["forms"]


def all_forms(phrases: Listed) -> list[str]:
    return [form for own in forms(phrases).values() for form in own] if isinstance(phrases, PhraseList) else phrases


def as_listed(text: str, phrases: Listed) -> str:
    """A peer that writes a glossary's phrase as it is said is given the user's spelling too."""
    if not isinstance(phrases, PhraseList):
        return text
    return Biaser(phrases, ctc_model().vocabulary, Options()).respell(text)


def greedy_text(log_probs: np.ndarray) -> str:
    path, model = log_probs.argmax(1), ctc_model()
    return "".join(
        model.labels[label] for label in path[np.diff(path, prepend=-1) != 0].tolist() if label != model.blank
    )


def greedy_draft(log_probs: np.ndarray) -> Draft:
    return CtcEvidence(lambda: [log_probs], ctc_model().blank).greedy_draft(ctc_model().vocabulary)


def earmark_ctc(log_probs: np.ndarray, phrases: Listed, _: None = None, **options: Any) -> str:
    biaser = Biaser(PhraseList.of(phrases), ctc_model().vocabulary, Options(**options))
    return correct([greedy_draft(log_probs)], [biaser])[0].transcript().text


def shortlisted(log_probs: np.ndarray, phrases: Listed) -> list[str]:
    listed = PhraseList.of(phrases)
    kept = shortlist(greedy_draft(log_probs), Biaser(listed, ctc_model().vocabulary, Options()))
    return [listed.texts[number] for number in kept]


@cache
def _beam_decoder() -> Any:
    from ctc_beam_decoder import build_ctcdecoder

    return build_ctcdecoder(
        [*(label if len(label) == 1 else chr(0x4E00 + i) for i, label in enumerate(ctc_model().labels)), ""]
    )


def ctc_beam_decoder(log_probs: np.ndarray, phrases: Listed, weight: float | None) -> str:
    """With a weight, it also gets a wider search than its defaults.

    It boosts each word of a phrase by itself, even a spelled-out letter, so a glossary's forms are run together.
    """
    wide = {"hotword_weight": weight, "beam_prune_logp": -20.0, "token_min_logp": -12.0} if weight else {}
    if not isinstance(phrases, PhraseList):
        return _beam_decoder().decode(log_probs, hotwords=phrases, **wide)
    written = {form.replace(" ", ""): text for text, own in forms(phrases).items() for form in own}
    words = _beam_decoder().decode(log_probs, hotwords=list(written), **wide).split()
    return as_listed(" ".join(written.get(word, word) for word in words), phrases)


@once_if_shared
def context_graph(phrases: Listed) -> Any:
    from nemo.collections.asr.parts.context_biasing import ContextGraphCTC

    graph = ContextGraphCTC(blank_id=ctc_model().blank)
    graph.add_to_graph([(text, [letters().text_to_ids(form) for form in own]) for text, own in forms(phrases).items()])
    return graph


def as_pieces(log_probs: np.ndarray) -> np.ndarray:
    """The greedy path with each boundary joined to the next letter, which NeMo's merge needs."""
    path, blank, space = log_probs.argmax(1), ctc_model().blank, letters().numbers[" "]
    pieces, opens = np.where(path == space, blank, path), True
    for start, stop in token_spans(path, blank):
        pieces[start:stop] += (blank + 1) * (opens and path[start] != space)
        opens = path[start] == space
    return pieces


def nemo_spotter(log_probs: np.ndarray, phrases: Listed, setting: tuple[float, float]) -> str:
    """The setting is the weight of the list, and that of the greedy alignment."""
    from nemo.collections.asr.parts import context_biasing

    model, blank = SimpleNamespace(tokenizer=letters()), ctc_model().blank
    spotted = context_biasing.run_word_spotter(
        log_probs, context_graph(phrases), model, blank, BEAM_THRESHOLD, *setting
    )
    if not spotted:
        return greedy_text(log_probs)
    return context_biasing.merge_alignment_with_ws_hyps(as_pieces(log_probs), model, spotted, "ctc", blank_idx=blank)[0]


@once_if_shared
def boosting_tree(phrases: Listed, tokenizer: Any) -> Any:
    from nemo.collections.asr.parts.context_biasing import BoostingTreeModelConfig, GPUBoostingTreeModel

    return GPUBoostingTreeModel.from_config(
        BoostingTreeModelConfig(key_phrases_list=all_forms(phrases), use_triton=False), tokenizer
    )


def nemo_boosting(log_probs: np.ndarray, phrases: Listed, alpha: float) -> str:
    from nemo.collections.asr.parts.submodules.ctc_batched_beam_decoding import BatchedBeamCTCComputer

    fusion = {"fusion_models": [boosting_tree(phrases, letters())], "fusion_models_alpha": [alpha]}
    search = BatchedBeamCTCComputer(
        ctc_model().blank, 32, beam_threshold=BEAM_THRESHOLD, allow_cuda_graphs=False, **fusion
    )
    best = search(torch.from_numpy(log_probs)[None], torch.tensor([len(log_probs)])).to_hyps_list(score_norm=False)[0]
    return as_listed("".join(ctc_model().labels[label] for label in best.y_sequence.tolist()), phrases)


def ctc_systems() -> dict[str, System]:
    log_probs = ctc_model().log_probs
    spotter = ((2, 1.5), (3, 2.2), (3, 1.5), (3, 0.5))
    return {
        "earmark": System(log_probs, earmark_ctc),
        "earmark-strength-1.5": System(log_probs, partial(earmark_ctc, strength=1.5)),
        "ctc-beam-decoder-defaults": System(log_probs, ctc_beam_decoder),
        "ctc-beam-decoder": System(log_probs, ctc_beam_decoder, (5, 10, 15)),
        "nemo-spotter": System(log_probs, nemo_spotter, spotter),
        "nemo-boosting": System(log_probs, nemo_boosting, (0.4, 0.7, 1.0)),
    }
