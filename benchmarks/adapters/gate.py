"""How well look-ahead's gate tells right prefixes from wrong ones, and an oracle to put in its place."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from rapidfuzz.distance import Levenshtein

from benchmarks.data import utterances
from benchmarks.outputs import whisper_model
from benchmarks.page import markdown
from earmark.evaluation.words import split_words
from earmark.phrases import PhraseList
from earmark.phrases.spoken import casings
from earmark_espnet.adapters import LookaheadDecoder, load_adapter
from earmark_espnet.recipe.prepare import restyle
from earmark_espnet.whisper.decoder import Pass

TOPS = (3, 10, 30, 100)
ADAPTERS = {"lookahead": "Best on validation", "lookahead-long": "12 epochs"}


def oracle(text: str, tokenizer: Any) -> AbstractContextManager[Any]:
    """In the meantime, look-ahead predicts the tokens of the reference's words where the hypothesis stands."""
    said = text.split()

    def predict(decoder: LookaheadDecoder, ys: torch.Tensor) -> torch.Tensor:
        written = split_words(tokenizer.ids2text(ys[0].tolist()))
        place = min(range(len(said) + 1), key=lambda count: (Levenshtein.distance(written, said[:count]), -count))
        near = tokenizer.texts2ids([form for word in said[max(place - 1, 0) : place + 1] for form in casings(word)])
        logits = torch.zeros(1, 1, len(tokenizer.token_list))
        logits[..., decoder.eos :] = 1  # which no phrase has, to fill the top
        logits[..., [token for tokens in near for token in tokens]] = 2
        return logits

    return patch.object(LookaheadDecoder, "predict", predict)


@torch.no_grad()
def ranks_of(data: Path, adapters: list[str]) -> dict[tuple[str, bool], list[int]]:
    """Given the right words so far: the rank of a keyword's second token, and of each distractor's."""
    model = whisper_model()
    tokenizer, ranks = model.speech2text.tokenizer, {(name, right): [] for name in adapters for right in (True, False)}
    decoders = {name: load_adapter(f"exp/{name}/adapter", model.speech2text.asr_model.decoder) for name in adapters}
    for utterance in utterances(data, "test-other", "n100"):
        inputs, prompt = model.inputs(utterance), tokenizer.prompt("en")
        words = restyle(utterance.text, model.drafts(inputs, PhraseList(), 1)[0][1].text).split()
        forms = [form for phrase in utterance.phrases if phrase not in utterance.keywords for form in casings(phrase)]
        wrong = [tokens[1] for tokens in tokenizer.texts2ids(forms) if len(tokens) > 1]
        pieces = tokenizer.texts2ids(words)
        for name, decoder in decoders.items():
            run, place = Pass(decoder.project(inputs.encoded[None])), len(prompt) - 1
            decoder.run(run, torch.tensor([prompt + [token for piece in pieces for token in piece]]))
            ahead = decoder.output(decoder.later_states(run)[0][0])
            for word, piece in zip(words, pieces, strict=True):
                rank = (ahead[place].topk(max(TOPS)).values > ahead[place, [piece[:2][-1], *wrong], None]).sum(1)
                ranks[name, False] += rank[1:].tolist()
                is_keyword = not set(split_words(word)).isdisjoint(utterance.keywords)
                if is_keyword and len(tokenizer.texts2ids([word.strip(".,?!")])[0]) > 1:
                    ranks[name, True].append(int(rank[0]))
                place += len(piece)
    return ranks


def table(data: Path) -> str:
    def row(name: str, is_right: bool) -> list[str]:
        own = ranks[name, is_right]
        shares = (f"{100 * sum(rank < top for rank in own) / len(own):.1f}" for top in TOPS)
        return [ADAPTERS[name], f"{len(own):,} {'right' if is_right else 'wrong'}", *shares]

    ranks = ranks_of(data, list(ADAPTERS))
    return markdown(["Training", "Prefixes", *(f"Top {top}" for top in TOPS)], (row(*key) for key in ranks))
