"""Speech LLMs behind `earmark.load`, and the list filter of "How to Recognize New Words" (arXiv 2608.05759)."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch

from earmark.errors import EarmarkError
from earmark.integration.attachment import Attachment
from earmark.integration.backend import Backend
from earmark.integration.discovery import ModelSource
from earmark.integration.hub import choose_device
from earmark.llm.families import Family, open_family
from earmark.llm.forcing import repeatable, teacher_force
from earmark.llm.processor import BiasingLogitsProcessor, tokens_of
from earmark.options import Options
from earmark.phrases import PhraseList
from earmark.phrases.prompt import prompt_text, too_long
from earmark.search.biaser import Biaser
from earmark.search.correction.draft import Draft
from earmark.search.evidence.attention import AttentionEvidence
from earmark.search.first_pass import Attempt, steers, unless_misled
from earmark.search.lexicon.vocabulary import Vocabulary

ANSWER_TOKENS, ANSWER_TOKENS_PER_SECOND = 64, 20  # ample for speech, with VibeVoice's JSON around it
QUESTION = 'Is "{}" spoken in the audio? Answer yes or no.'
QUESTIONS_AT_ONCE = 16
FIRST_LOGITS = {"max_new_tokens": 1, "do_sample": False, "output_logits": True, "return_dict_in_generate": True}


class LlmBackend(Backend):
    def __init__(self, family: Family, beam: int, options: Options) -> None:
        self.family, self.beam, self.tokenizer = family, beam, family.processor.tokenizer
        self.sample_rate, tokens = family.processor.feature_extractor.sampling_rate, tokens_of(self.tokenizer)
        ends = family.model.generation_config.eos_token_id or self.tokenizer.eos_token_id
        self.ends: list[int] = [ends] if isinstance(ends, int) else list(ends)
        super().__init__(tokens, Attachment(None, Vocabulary.of(tokens), options))

    def draft(self, samples: np.ndarray, phrases: PhraseList) -> Draft:
        with self.attachment.call(phrases) as call:
            biaser = call.shared
            prompt, steered = prompt_text(phrases, biaser.options), steers([biaser])
            attempts = self._generate(samples, prompt, biaser if steered else None)
            if prompt or steered:
                attempts = unless_misled(attempts, partial(self._generate, samples), biaser, prompt)
        attempts[0].result.steered = steered
        return attempts[0].result

    @torch.inference_mode()
    def shortlist(self, samples: np.ndarray, phrases: PhraseList) -> list[int]:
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
                (logits,) = self.family.model.generate(**inputs, **FIRST_LOGITS).logits
                says_yes = logits[:, yes].logsumexp(1) > logits[:, no].logsumexp(1)
                kept += (start + says_yes.nonzero()[:, 0]).tolist()
        return kept

    @torch.inference_mode()
    def _generate(self, samples: np.ndarray, prompt: str = "", steering: Biaser | None = None) -> list[Attempt]:
        model, vocabulary = self.family.model, self.attachment.vocabulary
        inputs = self._on_device(self.family.request(samples, prompt, self.attachment.options.language))
        request = inputs["input_ids"][0].tolist()
        longest = ANSWER_TOKENS + round(ANSWER_TOKENS_PER_SECOND * len(samples) / self.sample_rate)
        room = model.config.get_text_config().max_position_embeddings - longest
        if len(request) > room:
            raise too_long(len(request), room)
        fusion = []
        if steering:
            fusion = [BiasingLogitsProcessor(steering.phrases, self.tokenizer, self.ends, **asdict(steering.options))]
        settings = {"max_new_tokens": longest, "num_beams": self.beam, "do_sample": False, "logits_processor": fusion}
        with repeatable():
            answer = model.generate(**inputs, **settings)[0, len(request) :]
        # An output layer is often wider than its tokenizer.
        tokens = [token for token in answer.tolist() if token not in self.ends and token < len(vocabulary)]
        evidence = AttentionEvidence(partial(teacher_force, model, inputs), self.ends[0], self._tokenize)
        draft = Draft(self.family.read(answer), tokens, vocabulary, [evidence], prompt=request)
        return [Attempt(draft, draft.text)]

    def _tokenize(self, _: Draft, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def _on_device(self, inputs: Any) -> Any:
        return inputs.to(self.family.model.device, self.family.model.dtype)


def load(source: ModelSource, beam: int, device: str | None, options: dict[str, Any]) -> LlmBackend:
    settings = Options(prompt=True).updated(options)
    if settings.adapter:
        raise EarmarkError("earmark has no adapters for speech LLMs: leave out the adapter option")
    return LlmBackend(open_family(source.name, choose_device(device)), beam, settings)
