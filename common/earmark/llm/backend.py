"""Speech LLMs behind `earmark.load`, and the list filter of "How to Recognize New Words" (arXiv 2608.05759)."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from earmark.errors import EarmarkError
from earmark.llm.families import Family, open_family
from earmark.llm.processor import BiasingLogitsProcessor, tokens_of
from earmark.options import Options
from earmark.phrases import PhraseList
from earmark.phrases.prompt import is_echo, prompt_text, too_long
from earmark.search.astray import is_loop
from earmark.search.attachment import Attachment
from earmark.search.biaser import Biaser
from earmark.search.vocabulary import Vocabulary
from earmark.transcript import Transcript

WINDOW = 30.0  # seconds
ANSWER_TOKENS, ANSWER_TOKENS_PER_SECOND = 64, 20  # ample for speech, with VibeVoice's JSON around it
QUESTION = 'Is "{}" spoken in the audio? Answer yes or no.'
QUESTIONS_AT_ONCE = 16


class LlmBackend:
    window, piece, blank, encoder = WINDOW, WINDOW, None, None

    def __init__(self, family: Family, beam: int, options: Options) -> None:
        self.family, self.beam, self.tokenizer = family, beam, family.processor.tokenizer
        self.sample_rate, self.tokens = family.processor.feature_extractor.sampling_rate, tokens_of(self.tokenizer)
        self.attachment = Attachment(None, Vocabulary.of(self.tokens), options)

    def transcribe(self, samples: np.ndarray, phrases: PhraseList) -> Transcript:
        with self.attachment.call(phrases) as call:
            prompt = prompt_text(phrases, call.shared.options)
            text = self._generate(samples, prompt, call.shared)
            if prompt and is_echo(text, prompt):
                text = self._generate(samples, "", call.shared)
        return call.shared.transcript(text, (), [], None)

    @torch.inference_mode()
    def shortlist(self, samples: np.ndarray, phrases: PhraseList) -> Iterator[int]:
        """One question for each phrase, answered by whether "yes" is likelier than "no"."""
        yes, no = (
            [self.tokenizer.encode(form, add_special_tokens=False)[0] for form in (word, word.title())]
            for word in ("yes", "no")
        )
        kept: list[int] = []
        with self.attachment.call([]):
            for start in range(0, len(phrases), QUESTIONS_AT_ONCE):
                texts = [QUESTION.format(text) for text in phrases.texts[start : start + QUESTIONS_AT_ONCE]]
                inputs = self._on_device(self.family.questions(samples, texts))
                settings = {
                    "max_new_tokens": 1,
                    "do_sample": False,
                    "output_logits": True,
                    "return_dict_in_generate": True,
                }
                (logits,) = self.family.model.generate(**inputs, **settings).logits
                kept += (start + (logits[:, yes].logsumexp(1) > logits[:, no].logsumexp(1)).nonzero()[:, 0]).tolist()
        return iter(kept)

    @torch.inference_mode()
    def _generate(self, samples: np.ndarray, prompt: str, biaser: Biaser) -> str:
        model, inputs = (
            self.family.model,
            self._on_device(self.family.request(samples, prompt, biaser.options.language)),
        )
        answer = ANSWER_TOKENS + round(ANSWER_TOKENS_PER_SECOND * len(samples) / self.sample_rate)
        length, room = inputs["input_ids"].shape[1], model.config.get_text_config().max_position_embeddings - answer
        if length > room:
            raise too_long(length, room)
        steering = []
        if biaser.searches and biaser.steers(self.beam):
            eos = model.generation_config.eos_token_id
            steering.append(BiasingLogitsProcessor(biaser.phrases, self.tokenizer, eos, **asdict(biaser.options)))
        settings = {"max_new_tokens": answer, "num_beams": self.beam, "do_sample": False, "logits_processor": steering}
        text = self.family.read(model.generate(**inputs, **settings)[0, length:])
        if steering and is_loop(text):
            return self.family.read(model.generate(**inputs, **{**settings, "logits_processor": []})[0, length:])
        return text

    def _on_device(self, inputs: Any) -> Any:
        return inputs.to(self.family.model.device, self.family.model.dtype)


def load(name: str, beam: int, device: str, options: dict[str, Any]) -> LlmBackend:
    settings = Options(prompt=True).updated(options)
    if settings.adapter:
        raise EarmarkError("earmark has no adapters for speech LLMs: leave out the adapter option")
    return LlmBackend(open_family(name, device), beam, settings)
