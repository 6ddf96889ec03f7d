"""Stand-ins for a user's downloads of LibriSpeech and of Le et al.'s lists, in their layouts."""

import json
from itertools import product

from earmark.audio import write_audio
from toys import CLIPS, RIGHT

COMMON = ["the", "to", "dashboards"]
RARE = ["".join(letters) + "ium" for letters in product("bdfglmnprst", "aeiou", "bdfglmnprst")]


def write_downloads(folder):
    lists = folder / "fbai-speech/is21_deep_bias"
    (lists / "words").mkdir(parents=True)
    (lists / "ref").mkdir()
    (lists / "words/common_words_5k.txt").write_text("\n".join(COMMON))
    (lists / "words/all_rare_words.txt").write_text("\n".join(RARE))
    for speaker, part in enumerate(["train-clean-100", "dev-other", "test-other", "test-clean"], 1):
        (chapter := folder / f"LibriSpeech/{part}/{speaker}/7").mkdir(parents=True)
        texts = {f"{speaker}-7-{number:04}": text for number, text in enumerate(RIGHT)}
        (chapter / f"{speaker}-7.trans.txt").write_text("".join(f"{id} {text.upper()}\n" for id, text in texts.items()))
        lines = []
        for (id, text), clip in zip(texts.items(), CLIPS, strict=True):
            write_audio(chapter / f"{id}.flac", clip, 16000)
            rare = [word for word in text.split() if word not in COMMON]
            lines.append(f"{id}\t{text}\t{json.dumps(rare)}\t{json.dumps(rare + RARE[:100])}\n")
        (lists / f"ref/{part}.biasing_100.tsv").write_text("".join(lines))
    (folder / "wiki.test.raw").write_text(" = Title = \n")
    return folder / "LibriSpeech", lists
