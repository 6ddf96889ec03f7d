"""What the small models learn from: stretches of wav2vec2's features, cut out by its own alignment."""

import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from benchmarks.data import utterances
from benchmarks.outputs import ctc_model
from earmark.search.evidence.alignment import force_align, token_spans

UTTERANCES = 1200  # every second one from the start: three hours
WORDS_PER_BATCH, NOISE = 100, 0.15
FRAGMENT, LETTERS_PER_WORD = (3, 12), 5  # the letters of one part of a splice, and of a word with its space


class Aligned(NamedTuple):
    features: torch.Tensor  # (frames, size)
    text: str
    spans: np.ndarray  # (letters, 2) frames


class Lessons:
    def __init__(self, data: Path) -> None:
        self.random, self.spoken, source = random.Random(0), [], ctc_model()
        self.all_texts = [utterance.text for utterance in utterances(data, "train")]
        for utterance in tqdm(utterances(data, "train")[::2][:UTTERANCES], "features"):
            letters = np.array(source.vocabulary.spell(utterance.text))
            spans = token_spans(force_align(source.log_probs(utterance), letters, source.blank), source.blank)
            self.spoken.append(Aligned(source.features(utterance).half(), utterance.text, spans))

    def batch(self, longest: float, spliced: float = 0.0) -> tuple[torch.Tensor, torch.Tensor, list[str]]:
        """(batch, frames, size) features of up to so many words, their lengths, and their texts."""
        count, drawn = self.random.randint(3, round(longest)), []
        while len(drawn) * count < WORDS_PER_BATCH:
            is_spliced = spliced and self.random.random() < spliced
            drawn += filter(None, [self._splice(count) if is_spliced else self._run(count)])
        features, texts = zip(*drawn, strict=True)
        padded = pad_sequence(list(features), batch_first=True).float()
        # wav2vec2 was trained on this speech, so it is made less clear.
        frames_kept = torch.rand(len(padded), padded.shape[1], 1) > NOISE / 3
        units_kept = torch.rand(padded.shape[2]) > NOISE
        return padded * frames_kept * units_kept, torch.tensor([*map(len, features)]), list(texts)

    def _run(self, count: int) -> tuple[torch.Tensor, str] | None:
        """Words as they were spoken. None if the utterance that is drawn has too few."""
        features, text, spans = self.random.choice(self.spoken)
        if len(words := text.split()) < count:
            return None
        spaces = (span for span, letter in zip(spans, text, strict=True) if letter == " ")
        cuts = [0, *(int(span.mean()) for span in spaces), len(features)]
        first = min(max(self.random.randint(-1, len(words) - count + 1), 0), len(words) - count)
        return features[cuts[first] : cuts[first + count]], " ".join(words[first : first + count])

    def _splice(self, count: int) -> tuple[torch.Tensor, str]:
        """Fragments that are joined within words, or a large vocabulary would learn only the words that it saw."""
        parts, whole = [], ""
        while len(whole) < count * LETTERS_PER_WORD:
            features, text, spans = self.random.choice(self.spoken)
            cuts = [0, *(spans[:-1, 1] + spans[1:, 0] + 1) // 2, len(features)]
            first = self.random.randrange(len(text))
            stop = min(first + self.random.randint(*FRAGMENT), len(text))
            parts.append(features[cuts[first] : cuts[stop]])
            whole += text[first:stop]
        return torch.cat(parts), " ".join(whole.split())
