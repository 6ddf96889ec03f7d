"""Speaks a sentence in the Piper voice of `call.flac`: python examples/synthesize.py TEXT OUT.flac"""

import sys
from pathlib import Path

from earmark.audio import write_audio
from earmark.corpus.speech import SAMPLE_RATE, Voice

write_audio(Path(sys.argv[2]), Voice("en_US-ljspeech-medium").speak(sys.argv[1]), SAMPLE_RATE)
