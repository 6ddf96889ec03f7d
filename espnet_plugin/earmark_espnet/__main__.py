"""`python -m earmark_espnet ...` stands in for `python` in a recipe, and puts a decode config's `biasing` in effect."""

import sys

from earmark.errors import EarmarkError
from earmark.integration.launcher import run_as_python
from earmark_espnet.adapters.training import run_asr_train  # importing it registers Whisper and the adapters
from earmark_espnet.inference import INFERENCE_MODULES, run_inference

try:
    if sys.argv[1:2] == ["-m"] and sys.argv[2:3] and sys.argv[2] in INFERENCE_MODULES:
        run_inference(sys.argv[2], sys.argv[3:])
    elif sys.argv[1:3] == ["-m", "espnet2.bin.asr_train"]:
        run_asr_train(sys.argv[3:])
    else:
        run_as_python("earmark_espnet")
except EarmarkError as error:
    sys.exit(f"earmark: {error}")
