"""earmark for NVIDIA NeMo: biases a model's own `transcribe`."""

from typing import TYPE_CHECKING

from earmark.lazy import lazy_names

if TYPE_CHECKING:
    from earmark_nemo.attaching import attach, detach
    from earmark_nemo.construction import restore_from
    from earmark_nemo.huggingface import from_huggingface

__all__ = ["attach", "detach", "from_huggingface", "restore_from"]
__getattr__ = lazy_names(
    __name__,
    {"attach": "attaching", "detach": "attaching", "from_huggingface": "huggingface", "restore_from": "construction"},
)
