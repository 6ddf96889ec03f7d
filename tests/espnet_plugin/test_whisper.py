import numpy as np
import pytest
import torch
from transformers import AutoProcessor, WhisperForConditionalGeneration

import earmark_espnet
from conftest import WHISPER
from earmark import EarmarkError
from earmark.audio import read_audio
from earmark.corpus.speech import Voice
from earmark.search.evidence.attention import Continuation
from earmark_espnet.whisper import WhisperSpeech2Text
from toys import CLIPS, EXAMPLES

CALL = read_audio(EXAMPLES / "call.flac")
MULTILINGUAL = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def whisper():
    return WhisperSpeech2Text(WHISPER)


@pytest.mark.parametrize(("name", "language"), [(WHISPER, None), (MULTILINGUAL, None), (MULTILINGUAL, "de")])
def test_greedy_output_is_that_of_transformers(name, language):
    processor = AutoProcessor.from_pretrained(name)
    features = processor(CALL, sampling_rate=16000, return_tensors="pt").input_features
    tokens = WhisperForConditionalGeneration.from_pretrained(name).generate(features, language=language)
    assert WhisperSpeech2Text(name, language, beam_size=1)(CALL)[0][2] == tokens[0].tolist()


def test_merged_sequences_score_as_they_do_alone(whisper):
    decoder, prompt = whisper.asr_model.decoder, whisper.tokenizer.prompt("en")
    sequences = [
        [*prompt, *whisper.tokenizer.tokens2ids(whisper.tokenizer.text2tokens(text))]
        for text in ["to be", "to bee or", "so"]
    ]
    with torch.no_grad():
        encoded, frames = whisper.asr_model.encode(torch.from_numpy(CLIPS[1])[None], torch.tensor([len(CLIPS[1])]))
        alone = [
            decoder(encoded, frames, torch.tensor([tokens[:-1]]), None)[0][0].log_softmax(-1) for tokens in sequences
        ]
        cuts = zip(map(tuple, sequences), [3, 3, 2], strict=True)
        merged = decoder.teacher_force(decoder.project(encoded), [Continuation(0, own[:n], own[n:]) for own, n in cuts])
    expected = [
        scores[range(start - 1, len(tokens) - 1), tokens[start:]]
        for scores, tokens, start in zip(alone, sequences, [3, 3, 2], strict=True)
    ]
    torch.testing.assert_close(list(merged), expected, atol=1e-3, rtol=0)


def test_audio_past_the_window_is_refused(whisper):
    with pytest.raises(EarmarkError, match="30 s"):
        whisper(np.tile(CALL, 5))


@pytest.mark.parametrize("beam", [1, 5])
def test_a_name_spoken_three_times_is_fixed_three_times(beam):
    speech = Voice("en_US-ljspeech-medium").speak(
        "I asked Okonkwo to call, but Okonkwo was out, so I wrote to Okonkwo."
    )
    speech2text = WhisperSpeech2Text(WHISPER, beam_size=beam)
    assert "Okonkwo" not in speech2text(speech)[0][0]
    assert earmark_espnet.attach(speech2text, ["Okonkwo"])(speech)[0][0].count("Okonkwo") == 3


@pytest.mark.parametrize("phrases", [["Breach"], ["Peace", "Police", "Cheese"]])
def test_a_paid_phrase_and_an_early_end_do_not_beat_the_whole_sentence(phrases):
    speech2text = earmark_espnet.attach(WhisperSpeech2Text(WHISPER), phrases, verify=False, strength=2)
    assert speech2text(CALL)[0][0].endswith("flies to Reykjavik.")


def test_the_prompt_alone_helps_and_is_never_cut(whisper):
    earmark_espnet.attach(whisper, ["Okonkwo", "Priyanka", "<|endoftext|>"], prompt=True, strength=0)
    try:
        text = whisper(CALL)[0][0]
        assert text.lower().startswith("please ask")
        assert "Priyanka" in text
        with pytest.raises(EarmarkError, match="--shortlist-model"):
            whisper(CALL, phrases=[f"name{i}x" for i in range(200)])
    finally:
        earmark_espnet.detach(whisper)
