"""`attach` and `detach`."""

import tarfile
import tempfile
from pathlib import Path
from typing import Any

from nemo.collections.asr.models import ASRModel
from omegaconf import OmegaConf

from earmark.errors import EarmarkError
from earmark.integration.attachment import Attachment
from earmark.integration.block import read_block
from earmark.integration.hooks import require_hooks
from earmark.integration.mixins import mix, unmix
from earmark.phrases import Phrases
from earmark_nemo import buffers, computer, pipelines
from earmark_nemo.archive import MEMBER, source_of
from earmark_nemo.batches import HOOKS
from earmark_nemo.decoding import (
    NEMO,
    bias_decodings,
    check_hooks,
    check_strategy,
    current_decoding,
    decodings_of,
    require_decodings,
)
from earmark_nemo.model import BLOCK, INSIDE, BiasedModel
from earmark_nemo.tokens import vocabulary_of

TRAINED = ("baleen", "logit_attention")  # keys of a block that ask for a new adapter to train


def attach(model: Any, phrases: Phrases = None, **options: Any) -> Any:
    """Bias a model, or a streaming pipeline's, in place.

    Arguments take the place of the values in `model.cfg.biasing`, if it has that block.
    """
    if inner := pipelines.model_of(model):
        attach(inner, phrases, **options)
        return model
    decodings = require_decodings(model)
    block: Any = model.cfg.get(BLOCK)
    block = OmegaConf.to_object(block) if OmegaConf.is_config(block) else block
    new = {key: block.pop(key) for key in TRAINED if isinstance(block, dict) and key in block}
    new = {key: value for key, value in new.items() if value is not None}
    listed, settings = read_block(block, phrases, **options)
    if settings.prompt or settings.context:
        raise EarmarkError("NeMo's models take no text in their prompt: leave out the options prompt and context")
    if listed:
        check_strategy(current_decoding(model))
    require_hooks(NEMO, model, *HOOKS)
    for decoding in decodings:
        check_hooks(decoding)
    attachment = Attachment(listed, vocabulary_of(decodings[0]), settings)
    injection = _load_adapter(model, attachment) if settings.adapter else _new_adapter(model, attachment, new)

    detach(model).attachment, model.injection = attachment, injection
    if injection and not settings.adapter:
        from earmark_nemo.training import TrainingModel

        mix(model, TrainingModel)
        model.begin_training()
    else:
        mix(model, BiasedModel)
    if injection:
        injection.install()
    bias_decodings(model, attachment)
    watch_other_paths()
    return model


def detach(model: Any) -> Any:
    """The stock model again."""
    if inner := pipelines.model_of(model):
        detach(inner)
        return model
    if getattr(model, "injection", None):
        model.injection.remove()
    if hasattr(model, "end_training"):
        model.end_training()
    decodings = decodings_of(model)
    for target in (*decodings, *filter(None, map(computer.computer_of, decodings)), model):
        unmix(target)
        for name in ("attachment", "injection", "ctc_head", "biased_decoding"):
            vars(target).pop(name, None)
    return model


def watch_other_paths() -> None:
    """NeMo has ways to transcribe that go around a model's decoding. They stay stock for a model with no list."""
    pipelines.watch()
    buffers.watch()
    computer.watch()


def _new_adapter(model: ASRModel, attachment: Attachment, blocks: dict[str, Any]) -> Any:
    if not blocks:
        return None
    from earmark_nemo.injection import Injection

    (key, settings), *others = blocks.items()
    if others or not isinstance(settings, dict):
        raise EarmarkError(f"biasing takes one of {' and '.join(TRAINED)}, as a block of keys such as layers")
    return Injection(model, attachment, key.replace("_", "-"), settings)


def _load_adapter(model: ASRModel, attachment: Attachment) -> Any:
    from earmark.adapters.files import DESCRIPTION, WEIGHTS
    from earmark_nemo.injection import Injection

    if attachment.options.adapter != INSIDE:
        return Injection.load(model, attachment, str(attachment.options.adapter))
    saved = source_of(model)
    with tempfile.TemporaryDirectory() as folder:
        try:
            with tarfile.open(saved) as archive:
                for name in (DESCRIPTION, WEIGHTS):
                    Path(folder, name).write_bytes(archive.extractfile(f"{MEMBER}/{name}").read())  # type: ignore[union-attr]
        except (KeyError, ValueError, OSError, tarfile.TarError) as error:
            raise EarmarkError(
                f"{saved} has lost its adapter, as when stock NeMo saves it again: pass adapter="
            ) from error
        return Injection.load(model, attachment, folder, trusted=True)
