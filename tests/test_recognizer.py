import gc
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

import earmark
from conftest import WAV2VEC2, WHISPER
from earmark.audio import read_audio, write_audio
from earmark.search.lexicon.index import Index
from toys import CLIPS, EXAMPLES, NAMES

CALL, TERMS = EXAMPLES / "call.flac", EXAMPLES / "terms.txt"
real_models = pytest.mark.parametrize("model", [WAV2VEC2, WHISPER])


@real_models
def test_a_long_recording_keeps_its_list_and_its_clock(recognizer, model, tmp_path):
    call = read_audio(CALL)
    write_audio(tmp_path / "long.flac", np.concatenate([call, np.zeros(40 * 16000, np.float32), call]), 16000)
    transcript = recognizer(model).transcribe(tmp_path / "long.flac", phrases=TERMS)
    starts = [match.start for match in transcript.matches if match.phrase == "Kubernetes"]
    assert starts == pytest.approx([4.2, 44.2 + len(call) / 16000], abs=0.3)
    assert " ".join(word.text for word in transcript.words) == transcript.text
    assert all(word.start <= later.start for word, later in itertools.pairwise(transcript.words))


@real_models
def test_silence_noise_hum_and_nothing_give_no_phrase(model):
    seconds, strong = np.arange(48_000) / 16000, earmark.load(model, strength=3)
    noise = np.random.default_rng(0).normal(0, 0.05, len(seconds))
    sounds = [seconds[:0], 0 * seconds, noise, noise[:100], 0.2 * np.sin(2 * np.pi * 50 * seconds)]
    for transcript in strong.transcribe(sounds, phrases=["Yu", "Youk", "Thanos", "Oh No", "Ee", "Siobhán", "Huh"]):
        assert transcript.matches == ()


@pytest.mark.parametrize(
    "name",
    [
        "nemo/ctc_cased",
        "nemo/tdt_cased",
        "nemo/canary",
        "espnet/attention",
        "espnet/ctc_only",
        "espnet/transducer",
        "espnet/owsm",
        "espnet/owsm_ctc",
    ],
)
def test_a_file_or_an_experiment_folder_loads(toy, name):
    from toys import espnet_toys  # noqa: F401 (the transducer's loss)

    transcript = earmark.load(toy(name), NAMES).transcribe(np.pad(CLIPS[0], (0, 9000 * ("owsm" in name))))
    assert transcript.text.lower().rstrip(".") == "the grafana dashboards"
    assert [match.phrase for match in transcript.matches] == ["Grafana"]
    assert len(transcript.words) == 3


def test_threads_share_a_recognizer_and_their_lists_are_freed(toy):
    shared = earmark.load(toy("nemo/ctc_characters"))
    spellings = ["".join(letters) + "ana" for letters in itertools.product(*zip("graf", "GRAF", strict=True))] * 4
    gc.collect()
    before = sum(type(thing) is Index for thing in gc.get_objects())
    texts = ThreadPoolExecutor(4).map(lambda name: shared.transcribe(CLIPS[0], [name]).text, spellings)
    assert list(texts) == [f"the {name} dashboards" for name in spellings]
    gc.collect()
    assert sum(type(thing) is Index for thing in gc.get_objects()) <= before + 1


def test_missing_weights_are_an_error(toy, tmp_path):
    import torch

    folder = toy("espnet/attention")
    (tmp_path / "config.yaml").write_bytes((folder / "config.yaml").read_bytes())
    weights = torch.load(folder / "valid.acc.best.pth")
    torch.save({key: value for key, value in weights.items() if "ctc" not in key}, tmp_path / "a.pth")
    with pytest.raises(earmark.EarmarkError, match="lacks 2 weights"):
        earmark.load(tmp_path)


def test_an_error_says_which_recording_it_is_about(toy, recognizer, tmp_path):
    loud, transcribe = np.full(16000, 1000, np.float32), recognizer(toy("nemo/hybrid")).transcribe
    soundfile.write(tmp_path / "loud.wav", loud, 16000, "FLOAT")
    with pytest.raises(earmark.EarmarkError, match=r"loud\.wav: the audio's samples reach"):
        transcribe(tmp_path / "loud.wav")
    with pytest.raises(earmark.EarmarkError, match="recording 1: the audio's samples reach"):
        transcribe([CLIPS[0], loud])
