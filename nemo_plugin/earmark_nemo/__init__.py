"""earmark for NVIDIA NeMo: biases a model's own `transcribe`."""

from earmark_nemo.attaching import attach, detach
from earmark_nemo.construction import restore_from
from earmark_nemo.huggingface import from_huggingface

__all__ = ["attach", "detach", "from_huggingface", "restore_from"]
