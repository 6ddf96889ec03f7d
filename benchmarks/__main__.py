"""`make bench`: every figure of docs/benchmarks.md but those of the small models. It resumes where it stopped."""

import subprocess
import sys

RUNS = [
    "accuracy {} wav2vec2 --lists none n100 n1000 wrong1000",
    "accuracy {} whisper-tiny.en --lists none n100 n1000 wrong1000 --systems earmark earmark-greedy flat-trie",
    "accuracy {} whisper-tiny.en --lists n100 n1000 --systems prompt shortlisted-prompt",
    "accuracy {} whisper-tiny.en --lists n100 --systems earmark sequence-bias --step 5",
    *(
        f"accuracy {{}} {model} --systems earmark --lists 10k 100k phrases100"
        for model in ("wav2vec2", "whisper-tiny.en")
    ),
    *(
        f"accuracy {{}} {model} --systems earmark --subset test-clean --lists none n100 n1000"
        for model in ("wav2vec2", "whisper-tiny.en")
    ),
    *(
        f"accuracy {{}} {model} --systems earmark --step {step} --lists none n100 wrong1000"
        for model, step in [("whisper-base", 5), ("whisper-small", 10)]
    ),
    "accuracy {} whisper-tiny.en --subset dev --lists near --systems earmark earmark-second-search --step 2",
    "speed {} lists catalog host calls whisper start",
    "long {} facebook/wav2vec2-base-960h",
    "long {} openai/whisper-tiny.en",
    "talks {}/../talks",
    "harm {}",
    "terms",
    "report {}",
]

for run in RUNS:
    module, *arguments = (word.format(sys.argv[1]) for word in run.split())
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
