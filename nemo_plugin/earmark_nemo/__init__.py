"""earmark for NVIDIA NeMo: biases a model's own `transcribe`."""

from earmark_nemo.construction import restore_from
from earmark_nemo.huggingface import from_huggingface
from earmark_nemo.model import attach, detach

__all__ = ["attach", "detach", "from_huggingface", "restore_from"]
