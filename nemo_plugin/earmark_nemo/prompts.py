"""How a multilingual NeMo model is told its language: Canary by a prompt, and Nemotron by an index."""

from typing import Any

from earmark.errors import EarmarkError
from earmark.phrases.rarity import language_code
from earmark_nemo.tokens import tokens_of

# What NeMo's loader of files puts in Canary's slots. Some checkpoints have no defaults of their own.
CANARY_SLOTS = {
    **{"source_lang": "en", "target_lang": "en", "task": "asr", "pnc": "yes", "decodercontext": ""},
    **{"emotion": "<|emo:undefined|>", "itn": "no", "timestamp": "no", "diarize": "no"},
}


def canary_prompt(model: Any, language: str | None) -> list[int]:
    (turn,) = (turn for turn in model.prompt.get_default_dialog_slots() if turn["role"] == "user")
    slots = {slot: CANARY_SLOTS.get(slot) if value is None else value for slot, value in turn["slots"].items()}
    if language:
        if f"<|{language_code(language)}|>" not in tokens_of(model.decoding):
            raise EarmarkError(f'the model has no language "{language}"')
        slots.update(dict.fromkeys(["source_lang", "target_lang"], language_code(language)))
    return model.prompt.encode_dialog([{"role": "user", "slots": slots}])["context_ids"].tolist()


def language_index(model: Any, language: str | None) -> int | None:
    """None for a model that takes none. With no language, the model tells it by itself if it can."""
    if not getattr(model, "concat", False):
        return None
    indices = {str(name).lower(): index for name, index in model.cfg.model_defaults.prompt_dictionary.items()}
    wanted = (language or ("auto" if "auto" in indices else "en")).lower().replace("_", "-")
    code = language_code(wanted)
    names = [wanted, code, f"{code}-{code}", *(name for name in indices if language_code(name) == code)]
    if (name := next((name for name in names if name in indices), None)) is None:
        raise EarmarkError(f'the model has no language "{language}": it has {", ".join(sorted(indices))}')
    return indices[name]
