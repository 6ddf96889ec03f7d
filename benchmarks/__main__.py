"""`make bench`: every figure of docs/benchmarks.md but those of the small models. It resumes where it stopped."""

import subprocess
import sys

RUNS = [
    "accuracy {} wav2vec2 --lists none n100 n1000 wrong1000",
    "accuracy {} wav2vec2 --lists 10k 100k --systems earmark ctc-beam-decoder-defaults nemo-boosting",
    "accuracy {} whisper-tiny.en --lists none n100 n1000 wrong1000",
    "accuracy {} whisper-tiny.en --lists 10k 100k --systems earmark flat-trie",
    *(f"accuracy {{}} {model} --systems earmark --lists phrases100" for model in ("wav2vec2", "whisper-tiny.en")),
    *(
        f"accuracy {{}} {model} --systems earmark --subset test-clean --lists none n100 n1000"
        for model in ("wav2vec2", "whisper-tiny.en")
    ),
    *(
        f"accuracy {{}} {model} --systems earmark --step {step} --lists none n100 wrong1000"
        for model, step in [("whisper-base", 5), ("whisper-small", 10)]
    ),
    "speed {} lists calls whisper start",
    "report {}",
]

for run in RUNS:
    module, *arguments = (word.format(sys.argv[1]) for word in run.split())
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
