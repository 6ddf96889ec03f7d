"""An adapter is a folder with `adapter.json` and `adapter.safetensors`. Loading one runs no pickle."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from earmark.errors import EarmarkError, first_line

FORMAT = 1
DESCRIPTION, WEIGHTS = "adapter.json", "adapter.safetensors"


@dataclass(frozen=True)
class Description:
    method: str
    base_model: str  # for people; the fingerprint is what is checked
    fingerprint: str
    settings: dict[str, Any]  # from which the method builds its modules
    format: int = FORMAT


def fingerprint(weight: torch.Tensor) -> str:
    """Of one of a base model's weights, so that a copy under any name matches and another checkpoint does not."""
    signs = (weight.detach().flatten()[:: max(weight.numel() // 4096, 1)] > 1e-3).cpu().numpy()
    return f"{'x'.join(map(str, weight.shape))}-{hashlib.sha256(signs.tobytes()).hexdigest()[:16]}"


def save_adapter(folder: Path, description: Description, weights: Mapping[str, torch.Tensor]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DESCRIPTION).unlink(missing_ok=True)  # written last, so that half an adapter does not load
    safetensors.torch.save_file({key: value.detach().cpu().clone() for key, value in weights.items()}, folder / WEIGHTS)
    (folder / DESCRIPTION).write_text(json.dumps(asdict(description), indent=2) + "\n", "utf-8")


class Adapter:
    """By its folder, or by its name on the Hugging Face Hub."""

    def __init__(self, name: str) -> None:
        self.name = name
        try:
            fields = json.loads(self._file(DESCRIPTION).read_bytes())
            version = fields["format"]
            self.description = Description(**fields) if version == FORMAT else None
        except (ValueError, KeyError, TypeError) as error:
            raise (
                error if isinstance(error, EarmarkError) else EarmarkError(f"{name}: its {DESCRIPTION} is damaged")
            ) from error
        if not self.description:
            raise EarmarkError(f"{name} has format {version}, which needs a later release of earmark")
        self.method, self.settings = self.description.method, self.description.settings

    def check(self, methods: Any, weight: torch.Tensor | None) -> None:
        """That it is for one of a plugin's methods, and for the model that has this weight."""
        assert self.description
        if self.method not in methods or weight is None or fingerprint(weight) != self.description.fingerprint:
            raise EarmarkError(
                f"{self.name} is a {self.method} adapter for {self.description.base_model}, not for this model"
            )

    def load_into(self, parameters: Mapping[str, torch.Tensor]) -> None:
        try:
            weights = safetensors.torch.load_file(self._file(WEIGHTS))
        except safetensors.SafetensorError as error:
            raise EarmarkError(f"{self.name}: its {WEIGHTS} is damaged ({error})") from error
        shapes = ({key: value.shape for key, value in each.items()}.items() for each in (parameters, weights))
        if wrong := sorted({key for key, _ in next(shapes) ^ next(shapes)}):
            raise EarmarkError(f"{self.name}: {len(wrong)} weights are missing or do not fit, such as {wrong[0]}")
        with torch.no_grad():
            for key, parameter in parameters.items():
                parameter.copy_(weights[key])

    def _file(self, file: str) -> Path:
        folder = Path(self.name).expanduser()
        if folder.exists() or self.name.count("/") != 1 or self.name.startswith((".", "/", "~")):
            if not (folder / file).is_file():
                raise EarmarkError(f"{self.name}: not an adapter folder: it has no {file}")
            return folder / file
        import huggingface_hub

        try:
            return Path(huggingface_hub.hf_hub_download(self.name, file))
        except Exception as error:
            cause = first_line(error)
            raise EarmarkError(
                f'unknown adapter "{self.name}": no such folder, and Hugging Face says: {cause}'
            ) from error
