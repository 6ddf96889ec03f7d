"""Each decoder of the small models, and NeMo's own boosting."""

from functools import lru_cache, partial
from typing import Any

import torch

from benchmarks import small_models
from benchmarks.data import Utterance
from benchmarks.outputs import ctc_model
from benchmarks.systems.base import Listed, System
from benchmarks.systems.ctc import boosting_tree

# "joint" is the transducer as if the model had no CTC head.
STRATEGIES = [
    *(("ctc", strategy) for strategy in ("greedy_batch", "beam_batch")),
    *((head, strategy) for head in ("rnnt", "joint") for strategy in ("greedy_batch", "malsd_batch")),
]


@torch.no_grad()
def hybrid_encoded(utterance: Utterance) -> torch.Tensor:
    features = ctc_model().features(utterance).T[None]
    return small_models.hybrid().encoder(audio_signal=features, length=torch.tensor([features.shape[2]]))[0]


@lru_cache(maxsize=1)
def _hybrid_decoding(head: str, strategy: str, alpha: float | None) -> Any:
    """With an `alpha`, NeMo's own boosting is set up, for a list that is swapped in later."""
    from omegaconf import OmegaConf

    import earmark_nemo

    model = earmark_nemo.detach(small_models.hybrid())
    boosting = (
        {"boosting_tree": {"key_phrases_list": ["a"], "use_triton": False}, "boosting_tree_alpha": alpha}
        if alpha
        else {}
    )
    config = {"strategy": strategy, "greedy": boosting, "beam": {"beam_size": 8, **boosting}}
    model.change_decoding_strategy(OmegaConf.create(config), "ctc" if head == "ctc" else "rnnt", verbose=False)
    model = model if alpha else earmark_nemo.attach(model)
    if head == "joint":
        model.decoding.ctc_head = None
    return model.ctc_decoding if head == "ctc" else model.decoding


@torch.inference_mode()
def hybrid(head: str, strategy: str, encoded: torch.Tensor, phrases: Listed, alpha: float | None) -> str:
    decoding, model, lengths = (
        _hybrid_decoding(head, strategy, alpha),
        small_models.hybrid(),
        torch.tensor([encoded.shape[2]]),
    )
    if head == "ctc":
        decode = partial(decoding.ctc_decoder_predictions_tensor, model.ctc_decoder(encoder_output=encoded), lengths)
    else:
        decode = partial(decoding.rnnt_decoder_predictions_tensor, encoded, lengths)
    if not alpha:
        with model.attachment.call(phrases):
            return decode()[0].text
    search = getattr(decoding.decoding, "decoding_computer", None) or getattr(
        decoding.decoding, "search_algorithm", decoding.decoding
    )
    search.fusion_models = [boosting_tree(phrases, model.tokenizer)]
    return decode()[0].text


@torch.no_grad()
def espnet_encoded(utterance: Utterance) -> torch.Tensor:
    features = ctc_model().features(utterance)[None]
    return small_models.espnet().asr_model.encoder(features, torch.tensor([features.shape[1]]))[0][0]


@torch.no_grad()
def espnet(ctc_weight: float, encoded: torch.Tensor, phrases: Listed, _: None) -> str:
    import earmark_espnet

    speech2text = earmark_espnet.attach(small_models.espnet(5, ctc_weight))
    with speech2text.attachment.call(phrases):
        return speech2text._run(partial(speech2text._decode_single_sample, encoded))[0][0]


def espnet_systems() -> dict[str, System]:
    return {
        f"earmark-{name}": System(espnet_encoded, partial(espnet, weight))
        for name, weight in [("joint", 0.3), ("ctc", 1.0), ("attention", 0.0)]
    }


def hybrid_systems() -> dict[str, System]:
    return {
        f"{name}-{head}-{strategy}": System(hybrid_encoded, partial(hybrid, head, strategy), settings)
        for head, strategy in STRATEGIES
        for name, settings in [("earmark", (None,)), ("nemo-boosting", (0.5, 1.0, 2.0))]
        if name == "earmark" or head != "joint"
    }
