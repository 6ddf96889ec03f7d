"""The Whisper adapters in `exp/`, alone and with the search, and look-ahead's gate.

python -m benchmarks.adapters DATA gate|unseen
"""

import json
import sys
from pathlib import Path

import torch

from benchmarks.accuracy import read_result, run
from benchmarks.caching import RESULTS, keyed
from benchmarks.data import utterances
from benchmarks.outputs import whisper_model
from earmark.evaluation.metrics import Tally, tally
from earmark.evaluation.words import split_words
from earmark.integration.quiet import quiet
from earmark.phrases.spoken import casings

TOPS = (1, 3, 10, 30, 100)


def unseen(data: Path) -> None:
    """B-WER on the keywords that the adapters' training speech does not have."""
    lines = Path("exp/whisper-windows/train/windows.jsonl").read_text().splitlines()
    seen = {word for line in lines for word in split_words(json.loads(line)["text"])}
    spoken = utterances(data, "test-other", "n100")
    for path in sorted(keyed(RESULTS).glob("whisper-tiny.en/*/test-other.n*.1.*.json")):
        lists = path.name.split(".")[1]
        if lists in ("none", "n100") and (result := read_result(path, utterances(data, "test-other", lists))):
            pairs = zip(spoken, result["texts"], strict=True)
            total = Tally.sum(tally(each.text, text, sorted(set(each.keywords) - seen)) for each, text in pairs)
            print("RESULT {} {}: B-WER {bwer:.1f} of {keywords}".format(path.parent.name, path.name, **total.figures()))


@torch.no_grad()
def gate(data: Path) -> None:
    """Given the right words so far: how often the gate passes a keyword's first token, and a distractor's."""
    with quiet():
        from earmark_espnet.adapters import load_adapter
        from earmark_espnet.recipe.prepare import restyle
        from earmark_espnet.whisper.decoder import Pass

    model = whisper_model()
    decoder, tokenizer = (
        load_adapter("exp/lookahead/adapter", model.speech2text.asr_model.decoder),
        model.speech2text.tokenizer,
    )
    heard = run(data, "whisper-tiny.en", "earmark-greedy", "test-other", "none", None)["texts"]
    ranks: dict[bool, list[int]] = {True: [], False: []}
    for utterance, text in zip(utterances(data, "test-other", "n100"), heard, strict=True):
        words = restyle(utterance.text, text).split()
        pieces = tokenizer.texts2ids(words)
        forward = Pass(decoder.project(model.inputs(utterance).encoded[None]))
        decoder._run(forward, torch.tensor([tokenizer.prompt("en") + [token for piece in pieces for token in piece]]))
        ahead, place = decoder.output(decoder.later_states(forward)[0][0]), 1
        forms = [form for phrase in utterance.phrases if phrase not in utterance.keywords for form in casings(phrase)]
        wrong = torch.tensor([tokens[1] for tokens in tokenizer.texts2ids(forms) if len(tokens) > 1])
        for word, piece in zip(words, pieces, strict=True):
            order = ahead[place].topk(max(TOPS)).indices
            rank = torch.full((len(ahead[place]),), max(TOPS)).index_put_((order,), torch.arange(len(order)))
            ranks[False] += rank[wrong].tolist()
            if (
                set(split_words(word)) & set(utterance.keywords)
                and len(tokenizer.texts2ids([word.strip(".,?!")])[0]) > 1
            ):
                ranks[True].append(int(rank[piece[1]]))
            place += len(piece)
    for top in TOPS:
        passed = [100 * (torch.tensor(ranks[right]) < top).float().mean() for right in (True, False)]
        print(f"RESULT top {top}: {passed[0]:.1f}% of {len(ranks[True])} right prefixes, {passed[1]:.2f}% of wrong")


if __name__ == "__main__":
    for part in sys.argv[2:]:
        {"gate": gate, "unseen": unseen}[part](Path(sys.argv[1]))
