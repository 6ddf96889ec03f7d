"""Speech LLMs behind `earmark.load`, and the list filter of "How to Recognize New Words" (arXiv 2608.05759)."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache, partial
from itertools import takewhile
from typing import Any

import numpy as np
import torch

from earmark.errors import EarmarkError
from earmark.integration.attachment import Attachment
from earmark.integration.backend import GPU_BATCH, BatchingBackend
from earmark.integration.discovery import ModelSource
from earmark.integration.hub import choose_device
from earmark.integration.pieces import Piece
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


class LlmBackend(BatchingBackend):
    def __init__(self, family: Family, beam: int, options: Options) -> None:
        if options.adapter:
            raise EarmarkError("earmark has no adapters for speech LLMs: leave out the adapter option")
        self.family, self.beam, self.tokenizer = family, beam, family.tokenizer
        self.sample_rate, tokens = family.sample_rate, tokens_of(self.tokenizer)
        self.batch_size = 1 if family.model.device.type == "cpu" else GPU_BATCH
        super().__init__(tokens, Attachment(None, Vocabulary.of(tokens), options))

    def cast(self, dtype: torch.dtype) -> None:
        self.family.cast(dtype)

    def draft_batch(self, pieces: Sequence[Piece]) -> list[tuple[Piece, Draft]]:
        with self.attachment.call(None, [piece.phrases for piece in pieces]) as call:
            biasers = call.biasers(len(pieces))
            steered = steers(biasers)
            if len(pieces) > 1 and (steered or not self.family.takes_batches):
                return [pair for piece in pieces for pair in self.draft_batch([piece])]
            waves = [piece.samples for piece in pieces]
            prompts = [prompt_text(piece.phrases, self.attachment.options) for piece in pieces]
            language = pieces[0].recording.language
            attempts = self._generate(waves, prompts, language, biasers[0] if steered else None)
            for row, (wave, prompt) in enumerate(zip(waves, prompts, strict=True)):
                if prompt or steered:
                    plainly = partial(self._generate, [wave], [""], language)
                    (attempts[row],) = unless_misled([attempts[row]], plainly, biasers[row], prompt)
                attempts[row].result.steered = steered
        return [(piece, attempt.result) for piece, attempt in zip(pieces, attempts, strict=True)]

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
                inputs = self._on_device(self.family.questions([samples] * len(texts), texts))
                (logits,) = self.family.model.generate(**inputs, **FIRST_LOGITS).logits
                says_yes = logits[:, yes].logsumexp(1) > logits[:, no].logsumexp(1)
                kept += (start + says_yes.nonzero()[:, 0]).tolist()
        return kept

    @torch.inference_mode()
    def _generate(
        self, waves: list[np.ndarray], prompts: list[str], language: str | None, steering: Biaser | None = None
    ) -> list[Attempt]:
        model, ends = self.family.model, self.family.ends
        inputs = self._requests(waves, prompts, language)
        limits = [ANSWER_TOKENS + round(ANSWER_TOKENS_PER_SECOND * len(wave) / self.sample_rate) for wave in waves]
        asked, room = inputs["input_ids"].shape[1], model.config.get_text_config().max_position_embeddings - max(limits)
        if asked > room:
            raise too_long(asked, room)
        fusion = []
        if steering:
            fusion = [BiasingLogitsProcessor(steering.phrases, self.tokenizer, ends, **asdict(steering.options))]
        settings = {"num_beams": self.beam, "do_sample": False, "eos_token_id": ends, "pad_token_id": ends[0]}
        with repeatable():
            answers = model.generate(**inputs, **settings, max_new_tokens=max(limits), logits_processor=fusion)

        attempts = []
        for row, answer in enumerate(answers[:, asked:].tolist()):
            tokens = list(takewhile(lambda token: token not in ends, answer[: limits[row]]))
            request = inputs["input_ids"][row][inputs["attention_mask"][row].bool()].tolist()
            draft = self._draft(tokens, request, partial(self._requests, [waves[row]], [prompts[row]], language))
            attempts.append(Attempt(draft, draft.text))
        return attempts

    def _draft(self, answer: list[int], request: list[int], alone: Callable[[], Any]) -> Draft:
        """`alone` gives the model's inputs for it, outside of its batch."""
        family, vocabulary = self.family, self.attachment.vocabulary
        inputs = cache(alone)
        evidence = AttentionEvidence(
            lambda asked: teacher_force(family.model, inputs(), asked), family.ends[0], self._tokenize
        )
        tokens = [token for token in answer if token < len(vocabulary)]  # an output layer is often wider
        return Draft(family.read(tokens), tokens, vocabulary, [evidence], prompt=request)

    def _requests(self, waves: list[np.ndarray], prompts: list[str], language: str | None) -> Any:
        return self._on_device(self.family.requests(waves, prompts, language or self.attachment.options.language))

    def _tokenize(self, _: Draft, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def _on_device(self, inputs: Any) -> Any:
        return inputs.to(self.family.model.device, self.family.model.dtype)


def load(source: ModelSource, beam: int, device: str | None, options: dict[str, Any]) -> LlmBackend:
    settings = Options(prompt=True).updated(options)
    return LlmBackend(open_family(source.name, choose_device(device)), beam, settings)
