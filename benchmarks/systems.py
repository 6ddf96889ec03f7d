"""earmark and its peers, each as a function from a model's kept output and a list to a transcript.

Every system takes in its list within that call, unless the whole set shares the list.
"""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch

from benchmarks import small_models
from benchmarks.data import Utterance
from benchmarks.outputs import ctc_model, whisper_model
from earmark import Options, PhraseList
from earmark.search.biaser import Biaser

PAPER_FORM = {"reward": "flat", "refund": False, "verify": False}
Listed = list[str] | PhraseList


class System(NamedTuple):
    inputs: Callable[[Utterance], Any]
    decode: Callable[..., str]  # of the inputs, the list and one setting
    settings: tuple[Any, ...] = (None,)  # to tune among


def texts_of(phrases: Listed) -> list[str]:
    return phrases.texts if isinstance(phrases, PhraseList) else phrases


def once_if_shared(build: Callable[..., Any]) -> Callable[..., Any]:
    kept = lru_cache(maxsize=1)(build)
    return lambda phrases, *rest: (kept if isinstance(phrases, PhraseList) else build)(phrases, *rest)


# --- wav2vec2 ---


class LetterTokenizer:
    """What NeMo's methods need of a tokenizer, for a model of letters."""

    def __init__(self) -> None:
        self.labels = [label.replace(" ", "▁") for label in ctc_model().labels]
        self.vocab_size, self.numbers = len(self.labels), {label: i for i, label in enumerate(ctc_model().labels)}

    def text_to_ids(self, text: str) -> list[int]:
        return [self.numbers[letter] for letter in text]

    def ids_to_tokens(self, ids: list[int]) -> list[str]:
        return [self.labels[i] for i in ids]


letters = cache(LetterTokenizer)


def greedy_text(log_probs: np.ndarray) -> str:
    path, model = log_probs.argmax(1), ctc_model()
    return "".join(
        model.labels[label] for label in path[np.diff(path, prepend=-1) != 0].tolist() if label != model.blank
    )


def earmark_ctc(log_probs: np.ndarray, phrases: Listed, _: None = None) -> str:
    biaser = Biaser(PhraseList.of(phrases), ctc_model().vocabulary, Options())
    rewritten, changes = biaser.spot(log_probs, ctc_model().blank)
    return biaser.respell(greedy_text(log_probs if rewritten is None else rewritten), changes).text


@cache
def _beam_decoder() -> Any:
    from ctc_beam_decoder import build_ctcdecoder

    return build_ctcdecoder(
        [*(label if len(label) == 1 else chr(0x4E00 + i) for i, label in enumerate(ctc_model().labels)), ""]
    )


def ctc_beam_decoder(log_probs: np.ndarray, phrases: Listed, weight: float | None) -> str:
    """With a weight, it also gets a wider search than its defaults."""
    wide = {"hotword_weight": weight, "beam_prune_logp": -20.0, "token_min_logp": -12.0} if weight else {}
    return _beam_decoder().decode(log_probs, hotwords=texts_of(phrases), **wide)


@once_if_shared
def context_graph(phrases: Listed) -> Any:
    from nemo.collections.asr.parts.context_biasing import ContextGraphCTC

    graph = ContextGraphCTC(blank_id=ctc_model().blank)
    graph.add_to_graph([(text, [letters().text_to_ids(text)]) for text in texts_of(phrases)])
    return graph


def nemo_spotter(log_probs: np.ndarray, phrases: Listed, setting: tuple[float, float, float]) -> str:
    from nemo.collections.asr.parts import context_biasing

    model, blank = SimpleNamespace(tokenizer=letters()), ctc_model().blank
    spotted = context_biasing.run_word_spotter(log_probs, context_graph(phrases), model, blank, *setting)
    if not spotted:
        return greedy_text(log_probs)
    path = log_probs.argmax(1)
    path[0] = letters().numbers[" "]  # NeMo drops the first token's first character, which it takes for a boundary
    return context_biasing.merge_alignment_with_ws_hyps(path, model, spotted, "ctc", blank_idx=blank)[0]


@once_if_shared
def boosting_tree(phrases: Listed, tokenizer: Any) -> Any:
    from nemo.collections.asr.parts.context_biasing import BoostingTreeModelConfig, GPUBoostingTreeModel

    return GPUBoostingTreeModel.from_config(
        BoostingTreeModelConfig(key_phrases_list=texts_of(phrases), use_triton=False), tokenizer
    )


def nemo_boosting(log_probs: np.ndarray, phrases: Listed, alpha: float) -> str:
    from nemo.collections.asr.parts.submodules.ctc_batched_beam_decoding import BatchedBeamCTCComputer

    fusion = {"fusion_models": [boosting_tree(phrases, letters())], "fusion_models_alpha": [alpha]}
    search = BatchedBeamCTCComputer(ctc_model().blank, 32, beam_threshold=20.0, allow_cuda_graphs=False, **fusion)
    best = search(torch.from_numpy(log_probs)[None], torch.tensor([len(log_probs)])).to_hyps_list(score_norm=False)[0]
    return "".join(ctc_model().labels[label] for label in best.y_sequence.tolist())


# --- Whisper ---


def earmark_whisper(
    name: str, beam: int, encoded: torch.Tensor, phrases: Listed, _: None = None, **options: Any
) -> str:
    job = whisper_model(name).decode(encoded, phrases, beam, **options)
    return job.biaser.respell(job.biaser.vocabulary.read(job.tokens).text.strip(), job.changes).text


def flat_trie(name: str, beam: int, encoded: torch.Tensor, phrases: Listed, per_token: float) -> str:
    """The method of icefall and sherpa-onnx, here with earmark's guard against loops."""
    return earmark_whisper(name, beam, encoded, phrases, reward="flat", verify=False, strength=per_token / 3)


@cache
def transformers_whisper(name: str) -> tuple[Any, Any]:
    from transformers import AutoTokenizer, WhisperForConditionalGeneration

    return WhisperForConditionalGeneration.from_pretrained(name), AutoTokenizer.from_pretrained(name)


def generate(name: str, encoded: torch.Tensor, **arguments: Any) -> str:
    from transformers.modeling_outputs import BaseModelOutput

    model, tokenizer = transformers_whisper(name)
    output = model.generate(encoder_outputs=BaseModelOutput(encoded[None]), max_new_tokens=200, **arguments)
    return tokenizer.decode(output[0], skip_special_tokens=True)


def whisper_prompt(name: str, encoded: torch.Tensor, phrases: Listed, _: None) -> str:
    """Greedy, with as much of the list's end as fits, as Whisper's own code does it."""
    start, *tokens = transformers_whisper(name)[1].get_prompt_ids(", ".join(texts_of(phrases)[-300:])).tolist()
    return generate(name, encoded, prompt_ids=torch.tensor([start, *tokens[-223:]]))


def sequence_bias(name: str, encoded: torch.Tensor, phrases: Listed, bias: float) -> str:
    """transformers pays only a sequence's last token, so every prefix is listed, in both cases."""
    spelled = [f" {form}" for text in texts_of(phrases) for form in (text, text.title())]
    tokens = transformers_whisper(name)[1](spelled, add_special_tokens=False).input_ids
    prefixes = {tuple(each[:stop]) for each in tokens for stop in range(1, len(each) + 1)}
    return generate(name, encoded, num_beams=5, sequence_bias=[[list(prefix), float(bias)] for prefix in prefixes])


def adapter_systems(name: str) -> dict[str, System]:
    """Those that `make adapter` has trained. They are not part of `make bench`."""

    def system(beam: int = 5, **options: Any) -> System:
        return System(whisper_model(name).encoded, partial(earmark_whisper, name, beam, **options))

    found = {}
    for folder in sorted(Path("exp").glob("[cd]*-[av]*/adapter")):
        found[f"adapter-{folder.parent.name}"] = system(adapter=str(folder), strength=0)
        found[f"adapter-{folder.parent.name}-and-search"] = system(adapter=str(folder))
    found["adapter-lookahead-none"] = system(1, **PAPER_FORM)
    for folder in sorted(Path("exp").glob("lookahead*/adapter")):
        for top, reward in [(10, 3), (3, 3), (30, 3), (100, 3), (10, 1.5), (10, 6)]:
            options = {**PAPER_FORM, "adapter": str(folder), "lookahead_top": top, "strength": reward / 3}
            found[f"adapter-{folder.parent.name}-top{top}-reward{reward}"] = system(1, **options)
    return found


def whisper_systems(name: str) -> dict[str, System]:
    encoded = whisper_model(name).encoded
    return {
        "earmark": System(encoded, partial(earmark_whisper, name, 5)),
        "earmark-greedy": System(encoded, partial(earmark_whisper, name, 1)),
        "flat-trie": System(encoded, partial(flat_trie, name, 5), (1, 2, 3, 4)),
        **adapter_systems(name),
        "prompt": System(encoded, partial(whisper_prompt, name)),
        "sequence-bias": System(encoded, partial(sequence_bias, name), (1, 2, 3)),
    }


# --- The small models ---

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
        return speech2text._decode_single_sample(encoded)[0][0]


@cache
def systems(model: str) -> dict[str, System]:
    """Those that run on a model: wav2vec2, hybrid, espnet, or a Whisper such as whisper-tiny.en."""
    if model.startswith("whisper"):
        return whisper_systems(f"openai/{model}")
    if model == "espnet":
        return {
            f"earmark-{name}": System(espnet_encoded, partial(espnet, weight))
            for name, weight in [("joint", 0.3), ("ctc", 1.0), ("attention", 0.0)]
        }
    if model == "hybrid":
        return {
            f"{name}-{head}-{strategy}": System(hybrid_encoded, partial(hybrid, head, strategy), settings)
            for head, strategy in STRATEGIES
            for name, settings in [("earmark", (None,)), ("nemo-boosting", (0.5, 1.0, 2.0))]
            if name == "earmark" or head != "joint"
        }
    log_probs = ctc_model().log_probs
    spotter = tuple((20.0, boost, own) for boost, own in [(3.0, 0.5), (3.0, 1.5), (3.0, 2.2), (2.0, 1.5)])
    return {
        "earmark": System(log_probs, earmark_ctc),
        "ctc-beam-decoder-defaults": System(log_probs, ctc_beam_decoder),
        "ctc-beam-decoder": System(log_probs, ctc_beam_decoder, (5, 10, 15)),
        "nemo-spotter": System(log_probs, nemo_spotter, spotter),
        "nemo-boosting": System(log_probs, nemo_boosting, (0.4, 0.7, 1.0)),
    }
