"""Opens an ESPnet model from its experiment folder, its checkpoint or its name in the model zoo."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import yaml
from espnet2.bin import asr_inference, s2t_inference
from espnet2.train.abs_espnet_model import AbsESPnetModel
from espnet2.utils.pretrained import download_pretrained

from earmark.errors import EarmarkError
from earmark_espnet.evidence import model_of

CTC_WEIGHT, LM_WEIGHT = 0.3, 0.3  # as in many of ESPnet's decoding configs; a model is published without its own
CHECKPOINTS = ("valid.*.ave.pth", "valid.*.ave_*best.pth", "valid.*.best.pth", "*.pth")  # in the recipes' order


def open_model(name: str, beam: int, device: str, language: str | None) -> Any:
    path = Path(name).expanduser()
    files = _experiment_files(path) if path.exists() else download_pretrained(name)
    kind = "s2t" if "s2t_train_config" in files else "asr"
    config = Path(files[f"{kind}_train_config"])
    trained = yaml.safe_load(config.read_text("utf-8"))
    # A config's paths start at the recipe's folder, which is somewhere above it.
    needed = trained.get("bpemodel") or (trained.get("normalize_conf") or {}).get("stats_file") or "."
    settings = {**files, "beam_size": beam, "device": device, "lm_weight": LM_WEIGHT, "ngram_weight": LM_WEIGHT}
    recipe = next((folder for folder in config.resolve().parents if (folder / needed).exists()), Path())
    with contextlib.chdir(recipe), _missing_weights() as missing_from:
        if kind == "s2t":
            speech2text = s2t_inference.Speech2Text(**settings)
            speech2text.lang_sym = language_symbol(speech2text, language)
        else:
            trained_weight = (trained.get("model_conf") or {}).get("ctc_weight", 0.5)
            ctc_weight = float(trained_weight) if trained_weight in (0, 1) else CTC_WEIGHT
            speech2text = asr_inference.Speech2Text(**settings, ctc_weight=ctc_weight)
    missing = missing_from[model_of(speech2text)]
    if missing and not trained.get("use_adapter"):  # whose checkpoint may leave out what a pretrained part brings
        raise EarmarkError(f"{files[f'{kind}_model_file']} lacks {len(missing)} weights, such as {min(missing)}")
    return speech2text


@contextlib.contextmanager
def _missing_weights() -> Iterator[dict[Any, list[str]]]:
    """Gathers those of each model that ESPnet loads, in whichever form it was saved. ESPnet leaves them random."""
    found = {}

    def load_state_dict(model: Any, *args: Any, **kwargs: Any) -> Any:
        report = torch.nn.Module.load_state_dict(model, *args, **kwargs)
        found[model] = report.missing_keys
        return report

    AbsESPnetModel.load_state_dict = load_state_dict
    try:
        yield found
    finally:
        del AbsESPnetModel.load_state_dict


def _experiment_files(path: Path) -> dict[str, Any]:
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    if (folder / "meta.yaml").exists() and path.is_dir():  # a packed model
        meta = yaml.safe_load((folder / "meta.yaml").read_text("utf-8"))
        return {key: str(folder / file) for key, file in {**meta["files"], **meta["yaml_files"]}.items()}
    checkpoints = (
        [file for pattern in CHECKPOINTS for file in sorted(folder.glob(pattern))] if path.is_dir() else [path]
    )
    if not checkpoints or not (folder / "config.yaml").exists():
        raise EarmarkError(f"{folder}: an ESPnet experiment folder holds config.yaml and a .pth file")
    trained = yaml.safe_load((folder / "config.yaml").read_text("utf-8"))
    kind = "s2t" if "speech_length" in (trained.get("preprocessor_conf") or {}) else "asr"
    return {f"{kind}_train_config": str(folder / "config.yaml"), f"{kind}_model_file": str(checkpoints[0])}


def language_symbol(speech2text: Any, language: str | None) -> str:
    """OWSM names languages by two letters or by three, depending on its version."""
    import langcodes

    code = langcodes.Language.get(language or "en")
    for symbol in (f"<{code.to_alpha3()}>", f"<{code.language}>"):
        if symbol in speech2text.s2t_model.token_list:
            return symbol
    raise EarmarkError(f'the model has no language "{language or "en"}"')
