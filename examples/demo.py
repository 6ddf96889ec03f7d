"""One recording without and with a list, on both toolkits."""

from pathlib import Path

import earmark

CALL, TERMS = Path(__file__).with_name("call.flac"), Path(__file__).with_name("terms.txt")

print("The list:", ", ".join(phrase.text for phrase in earmark.PhraseList(TERMS)))
for toolkit, model in [("NeMo", "facebook/wav2vec2-base-960h"), ("ESPnet", "openai/whisper-tiny.en")]:
    recognizer = earmark.load(model)
    print(f"\n{toolkit}, {model}")
    print("  without:", recognizer.transcribe(CALL).text)
    print("  with:   ", recognizer.transcribe(CALL, phrases=TERMS).text)
