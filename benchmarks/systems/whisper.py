"""earmark and its peers on Whisper."""

from collections import defaultdict
from functools import cache, partial
from typing import Any

import torch
from espnet2.legacy.nets.scorer_interface import BatchScorerInterface

from benchmarks.caching import CACHE, keyed
from benchmarks.outputs import WhisperInputs, ctc_model, whisper_model
from benchmarks.systems.base import Listed, System, once_if_shared, texts_of
from benchmarks.systems.ctc import shortlisted
from benchmarks.systems.second_search import correct_with_differences
from earmark.phrases import PhraseList
from earmark.phrases.spoken import casings
from earmark_espnet.scorer import scoring


def earmark_whisper(
    name: str, beam: int, inputs: WhisperInputs, phrases: Listed, _: None = None, **options: Any
) -> str:
    listed, model = PhraseList.of(phrases), whisper_model(name)
    return model.recognizer.write(model.drafts(inputs, listed, beam, **options), listed).text


def with_second_search(name: str, inputs: WhisperInputs, phrases: Listed, _: None) -> str:
    listed, model = PhraseList.of(phrases), whisper_model(name)
    steered, plain = model.drafts(inputs, listed, 5, verify=False), model.drafts(inputs, listed, 5)
    return correct_with_differences(plain, steered, model.recognizer.backend.attachment.biaser(listed))


class TokenTrie(BatchScorerInterface):
    """The method of icefall and sherpa-onnx: a reward for each token of a phrase, refunded if it is left unfinished."""

    weight = 1.0

    def __init__(self, sequences: list[list[int]], size: int, per_token: float) -> None:
        self.size, self.per_token, self.whole = size, per_token, {*map(tuple, sequences)}
        self.following: dict[tuple[int, ...], set[int]] = defaultdict(set)
        for sequence in self.whole:
            for length, token in enumerate(sequence):
                self.following[sequence[:length]].add(token)
        self.opening = torch.zeros(size).index_fill(0, torch.tensor([*self.following[()]]), 1)

    def batch_score(self, ys: torch.Tensor, states: list[Any], _: torch.Tensor) -> tuple[torch.Tensor, list[Any]]:
        """A state is the tokens of the match, and how many of them are kept whatever follows."""
        scores, reached = self.opening.repeat(len(ys), 1), []
        for row, state, token in zip(scores, states, ys[:, -1].tolist(), strict=True):
            match, kept = state if state and token in self.following.get(state[0], ()) else ((), 0)
            match += (token,) * (token in self.following[match])
            kept = len(match) if match in self.whole else kept
            row -= len(match) - kept
            row[[*self.following.get(match, ())] if match else []] = 1
            reached.append((match, kept))
        return self.per_token * scores, reached


@once_if_shared
def token_trie(phrases: Listed, name: str, per_token: float) -> TokenTrie:
    return TokenTrie(both_cases(name, phrases), whisper_model(name).speech2text.beam_search.n_vocab, per_token)


def flat_trie(name: str, inputs: WhisperInputs, phrases: Listed, per_token: float) -> str:
    with scoring(whisper_model(name).speech2text.beam_search, "trie", token_trie(phrases, name, per_token)):
        return earmark_whisper(name, 5, inputs, [])


def both_cases(name: str, phrases: Listed) -> list[list[int]]:
    forms = [form for text in texts_of(phrases) for form in casings(text)]
    return whisper_model(name).speech2text.tokenizer.texts2ids(forms)


@cache
def transformers_whisper(name: str) -> tuple[Any, Any]:
    from transformers import AutoTokenizer, WhisperForConditionalGeneration

    return WhisperForConditionalGeneration.from_pretrained(name), AutoTokenizer.from_pretrained(name)


def faster_whisper(name: str, precision: str = "float32") -> Any:
    """On one thread."""
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import WhisperModel

    converted = keyed(CACHE / "faster-whisper", name, code=()) / "model"
    if not converted.exists():
        TransformersConverter(name, copy_files=["tokenizer.json"]).convert(str(converted))
    return WhisperModel(str(converted), "cpu", compute_type=precision, cpu_threads=1)


def generate(name: str, inputs: WhisperInputs, **arguments: Any) -> str:
    from transformers.modeling_outputs import BaseModelOutput

    model, tokenizer = transformers_whisper(name)
    arguments |= {} if name.endswith(".en") else {"language": "en"}
    output = model.generate(encoder_outputs=BaseModelOutput(inputs.encoded[None]), max_new_tokens=200, **arguments)
    return tokenizer.decode(output[0], skip_special_tokens=True)


def whisper_prompt(name: str, inputs: WhisperInputs, phrases: Listed, _: None) -> str:
    """Greedy, with as much of the list's end as fits, as Whisper's own code does it."""
    if not phrases:
        return generate(name, inputs)
    start, *tokens = transformers_whisper(name)[1].get_prompt_ids(", ".join(texts_of(phrases)[-300:])).tolist()
    return generate(name, inputs, prompt_ids=torch.tensor([start, *tokens[-223:]]))


def shortlisted_prompt(name: str, inputs: tuple[WhisperInputs, Any], phrases: Listed, _: None) -> str:
    return earmark_whisper(name, 1, inputs[0], shortlisted(inputs[1], phrases), prompt=True, strength=0)


def sequence_bias(name: str, inputs: WhisperInputs, phrases: Listed, bias: float) -> str:
    """transformers pays only a sequence's last token, so every prefix is listed, in both cases."""
    tokens = both_cases(name, phrases)
    prefixes = {tuple(each[:stop]) for each in tokens for stop in range(1, len(each) + 1)}
    return generate(name, inputs, num_beams=5, sequence_bias=[[list(prefix), float(bias)] for prefix in prefixes])


def whisper_systems(name: str) -> dict[str, System]:
    inputs = whisper_model(name).inputs
    return {
        "earmark": System(inputs, partial(earmark_whisper, name, 5)),
        "earmark-strength-1.5": System(inputs, partial(earmark_whisper, name, 5, strength=1.5)),
        "earmark-greedy": System(inputs, partial(earmark_whisper, name, 1)),
        "earmark-fusion": System(inputs, partial(earmark_whisper, name, 5, verify=False)),
        "earmark-second-search": System(inputs, partial(with_second_search, name)),
        "flat-trie": System(inputs, partial(flat_trie, name), (1, 2, 3, 4)),
        "prompt": System(inputs, partial(whisper_prompt, name)),
        "shortlisted-prompt": System(
            lambda utterance: (inputs(utterance), ctc_model().log_probs(utterance)), partial(shortlisted_prompt, name)
        ),
        "sequence-bias": System(inputs, partial(sequence_bias, name), (1, 2, 3)),
    }
