"""Puts BaLEEN's offsets into an encoder's layers, or the baseline's attention onto the CTC logits."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from typing import Any

import torch
from nemo.collections.asr.modules import ConformerEncoder, ConvASRDecoder

from earmark.adapters.baleen import Baleen, LogitAttention, Settings
from earmark.adapters.files import Adapter, Description, fingerprint, save_adapter
from earmark.adapters.text_models import Speller
from earmark.errors import EarmarkError
from earmark.integration.attachment import Attachment
from earmark.phrases import PhraseList
from earmark.search.lexicon.vocabulary import Vocabulary
from earmark_nemo.huggingface import Wav2Vec2

METHODS = ("baleen", "logit-attention")


def ctc_head(model: Any) -> Any:
    head = getattr(model, "ctc_decoder", None) or getattr(model, "decoder", None)
    return head if isinstance(head, ConvASRDecoder) else None


def layers_of(encoder: Any) -> Any:
    if not isinstance(encoder, Wav2Vec2 | ConformerEncoder):
        raise EarmarkError(f"BaLEEN needs a Conformer or wav2vec2 encoder, not {type(encoder).__name__}")
    return encoder.backbone.encoder.layers if isinstance(encoder, Wav2Vec2) else encoder.layers


def _pieces_of(vocabulary: Vocabulary, tokenizer: Any, phrase: str) -> list[int]:
    """A phrase that the model cannot spell has none."""
    if tokenizer is None or hasattr(tokenizer, "ids_to_lang"):  # of letters, or of several languages
        return vocabulary.spell(f" {phrase}") or []
    return vocabulary.spell_as_trained(f" {phrase}", tokenizer.text_to_ids) or []


class Injection:
    """An utterance with an empty list passes through untouched."""

    def __init__(self, model: Any, attachment: Attachment, method: str, settings: Mapping[str, Any]) -> None:
        known = [field.name for field in fields(Settings)]
        if unknown := settings.keys() - known:
            raise EarmarkError(f'unknown key "{min(unknown)}" under {method}: the keys are {", ".join(known)}')
        self.encoder, self.head, self.attachment = model.encoder, ctc_head(model), attachment
        if self.head is None:
            raise EarmarkError(f"{method} needs a model with a CTC head")
        self.method, self.settings, self.weight = method, Settings(**settings), self.head.decoder_layers[0].weight
        self.base_model = str(model.cfg.get("base_model") or type(model).__name__)
        vocab_size, size, _ = self.weight.shape
        self.speller = Speller(
            partial(_pieces_of, attachment.vocabulary, getattr(model, "tokenizer", None)), vocab_size - 1
        )
        self.module: Any = (
            Baleen(self.settings, len(layers_of(self.encoder)), size, self.speller)
            if method == "baleen"
            else LogitAttention(self.settings, size, vocab_size, self.speller)
        )
        self.module.eval()
        self.given: tuple[torch.Tensor, list[bool]] | None = None  # by a training step, in place of the call's lists
        self.lessons = 0  # training steps so far, each of which outdates what was precomputed
        self.hooks: list[Any] = []

    @classmethod
    def load(cls, model: Any, attachment: Attachment, name: str, trusted: bool = False) -> "Injection":
        """`trusted` is for an adapter that was saved inside the model, whose own weights are not loaded yet."""
        adapter, head = Adapter(name), ctc_head(model)
        if not trusted:
            adapter.check(METHODS, head.decoder_layers[0].weight if head else None)
        injection = cls(model, attachment, adapter.method, adapter.settings)
        adapter.load_into(dict(injection.module.named_parameters()))
        return injection

    def save(self, folder: Path) -> None:
        description = Description(self.method, self.base_model, fingerprint(self.weight), asdict(self.settings))
        save_adapter(folder, description, dict(self.module.named_parameters()))

    def install(self) -> None:
        if self.method != "baleen":
            self.hooks = [self.head.decoder_layers.register_forward_hook(self._add_attention)]
            return
        layers = (layers_of(self.encoder)[layer] for layer in self.module.layers)
        self.hooks = [layer.register_forward_hook(partial(self._add_offset, i)) for i, layer in enumerate(layers)]

    def remove(self) -> None:
        for hook in self.hooks:
            hook.remove()

    def precomputed(self, phrases: PhraseList) -> torch.Tensor:
        """What the module makes of a list. It is kept with the list."""
        if phrases.compiled.get(self, (None,))[0] != self.lessons:
            with torch.no_grad():
                phrases.compiled[self] = self.lessons, self.module.to(self.weight.device)([phrases.texts])[0]
        return phrases.compiled[self][1].to(self.weight.device)

    def _batch(self, rows: int) -> tuple[Sequence[Any], list[bool]]:
        """What the module makes of each utterance's list, and whether it has one."""
        if self.given:
            return self.given  # type: ignore[return-value]
        with self.attachment.call() as call:
            lists = [biaser.phrases.shown for biaser in call.biasers(rows)]
        return [self.precomputed(phrases) if phrases else None for phrases in lists], [*map(bool, lists)]

    def _add_offset(self, number: int, _: Any, __: Any, output: Any) -> Any:
        states = output[0] if isinstance(output, tuple) else output  # with its caches, in streaming
        is_alone = isinstance(self.encoder, Wav2Vec2)  # which takes a batch row by row
        made, listed = self._batch(self.encoder.rows if is_alone else len(states))
        rows = [self.encoder.row] if is_alone else range(len(states))
        if any(listed[row] for row in rows):
            offsets = [made[row][number] if listed[row] else states.new_zeros(states.shape[-1]) for row in rows]
            states = states + torch.stack(offsets).to(states)[:, None]
        return (states, *output[1:]) if isinstance(output, tuple) else states

    def _add_attention(self, _: Any, inputs: tuple[torch.Tensor], logits: torch.Tensor) -> torch.Tensor:
        """Both are (batch, size, frames)."""
        made, listed = self._batch(len(logits))
        biased = (
            row + self.module.bias(encoded.T[None].float(), latents[None])[0].T.to(row) if has_list else row
            for row, encoded, latents, has_list in zip(logits, inputs[0], made, listed, strict=True)
        )
        return torch.stack(list(biased))
