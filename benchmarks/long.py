"""Test utterances apart and joined into one recording, with one list for all: errors, time and memory.

python -m benchmarks.long DATA MODEL
"""

import sys
import time
from pathlib import Path

import numpy as np

import earmark
from benchmarks.caching import CACHE, keyed
from benchmarks.data import utterances
from benchmarks.memory import PeakMemory
from earmark.audio import read_audio, write_audio
from earmark.evaluation.metrics import tally

COUNT = 100

if __name__ == "__main__":
    spoken, recognizer = utterances(Path(sys.argv[1]), "test-other")[::3][:COUNT], earmark.load(sys.argv[2])
    keywords = sorted({keyword for utterance in spoken for keyword in utterance.keywords})
    texts = {"apart": " ".join(each.text for each in recognizer.transcribe([u.audio for u in spoken], keywords))}
    for count in (COUNT // 10, COUNT):
        wave = np.concatenate([read_audio(utterance.audio) for utterance in spoken[:count]])
        write_audio(path := keyed(CACHE / "joined") / f"joined-{count}.flac", wave, 16000)
        with PeakMemory() as memory:
            start, texts["joined"] = time.process_time(), recognizer.transcribe(path, keywords).text
        seconds = time.process_time() - start
        print(f"RESULT {len(wave) / 16000:.0f} s: took {seconds:.1f} s, peak {memory.before + memory.megabytes:.0f} MB")
    for name, text in texts.items():
        figures = tally(" ".join(utterance.text for utterance in spoken), text, keywords).figures()
        print("{} {}: WER {wer:.2f}, B-WER {bwer:.2f}".format(sys.argv[2], name, **figures))
