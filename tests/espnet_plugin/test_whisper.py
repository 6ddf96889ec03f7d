import numpy as np
import pytest
import torch
from espnet2.legacy.nets.beam_search import Hypothesis
from transformers import AutoProcessor, WhisperForConditionalGeneration

import earmark_espnet
from conftest import WHISPER, undo
from earmark import EarmarkError, PhraseList
from earmark.audio import read_audio
from earmark.corpus.speech import Voice
from earmark.evaluation.words import split_words
from earmark.search.evidence.attention import Continuation
from earmark_espnet.whisper import WhisperSpeech2Text, forcing
from earmark_espnet.whisper.timestamps import Timestamps
from toys import CLIPS, EXAMPLES, noise

CALL = read_audio(EXAMPLES / "call.flac")
MULTILINGUAL = "openai/whisper-tiny"


def speak(text):
    return Voice("en_US-ljspeech-medium").speak(text)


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
        merged = forcing.teacher_force(
            decoder, decoder.project(encoded), [Continuation(0, own[:n], own[n:]) for own, n in cuts]
        )
    expected = [
        scores[range(start - 1, len(tokens) - 1), tokens[start:]]
        for scores, tokens, start in zip(alone, sequences, [3, 3, 2], strict=True)
    ]
    torch.testing.assert_close(list(merged), expected, atol=1e-3, rtol=0)


def test_rows_that_are_padded_as_on_a_gpu_score_as_they_do_alone(whisper, monkeypatch):
    decoder, prompt = whisper.asr_model.decoder, tuple(whisper.tokenizer.prompt("en"))
    drafts = [[*prompt, *tokens] for tokens in whisper.tokenizer.texts2ids(["the gravana dashboards", "to"])]
    asked = [
        Continuation(0, (*drafts[0][:3],), (7, 8, 9)),
        Continuation(1, prompt, (284, 5)),
        Continuation(1, prompt, (6, 7)),
    ]
    with torch.no_grad():
        encoded = torch.cat(
            [whisper.asr_model.encoder(torch.from_numpy(c)[None], torch.tensor([len(c)]))[0] for c in CLIPS]
        )

    def answers():
        audio = decoder.project(encoded)
        return [*forcing.attention(decoder, audio, drafts), *forcing.teacher_force(decoder, audio, asked)]

    alone = answers()
    monkeypatch.setattr(forcing, "_together", lambda rows, _: [rows])
    torch.testing.assert_close(answers(), alone, atol=1e-3, rtol=0)


def test_audio_past_the_window_is_refused(whisper):
    with pytest.raises(EarmarkError, match="30 s"):
        whisper(np.tile(CALL, 5))


@pytest.mark.parametrize("beam", [1, 5])
def test_a_name_spoken_three_times_is_fixed_three_times(beam):
    speech = speak("I asked Thandeka to call, but Thandeka was out, so I wrote to Thandeka.")
    speech2text = WhisperSpeech2Text(WHISPER, beam_size=beam)
    assert "Thandeka" not in speech2text(speech)[0][0]
    assert earmark_espnet.attach(speech2text, ["Thandeka"])(speech)[0][0].count("Thandeka") == 3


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


def test_hypotheses_are_ranked_by_their_score_for_each_token(whisper):
    whisper(CLIPS[1])  # which sets the prompt
    prompt, eos = whisper.tokenizer.prompt("en"), whisper.asr_model.eos
    short, whole = (Hypothesis(torch.tensor([*prompt, *[284] * n, eos]), score) for n, score in [(1, -3), (20, -6)])
    assert whisper.beam_search._nbest([short, whole])[0] is whole


def test_a_decode_that_loops_is_ended_and_sampled_again_the_same_way_each_time(whisper, monkeypatch):
    decoder, steps = whisper.asr_model.decoder, []
    stock, (again,) = decoder.batch_score, whisper.tokenizer.texts2ids(["again"])[0]

    def stuck_unless_sampling(ys, *args, **kwargs):
        scores, states = stock(ys, *args, **kwargs)
        if "noise" not in whisper.beam_search.scorers:
            steps.append(ys.shape[1])
            scores[:, again], scores[:, decoder.eos] = 0, -1000
        return scores, states

    monkeypatch.setattr(decoder, "batch_score", stuck_unless_sampling)
    first = whisper(CALL)[0][0]
    assert first.startswith("Please ask")
    assert max(steps) < 200
    assert whisper([CLIPS[1], CALL])[1][0][0] == first


def test_an_unlikely_decode_of_silence_is_empty():
    assert WhisperSpeech2Text(MULTILINGUAL, "en")(noise(0, 0.05, 80_000))[0][0] == ""


def test_a_recording_has_one_language_and_opening_noise_has_no_vote(recognizer):
    whisper_base, german = recognizer("openai/whisper-base"), read_audio(EXAMPLES / "anruf.flac")

    def languages(*waves):
        """Each wave begins a window of its own."""
        audio = np.concatenate([np.pad(wave, (0, 30 * 16000 - len(wave))) for wave in waves])
        return [whisper_base.backend.tokens[draft.prompt[1]] for _, draft in whisper_base.drafts(audio, PhraseList())]

    assert set(languages(CALL, german)) == {"<|en|>"}
    assert languages(noise(0, 0.05, 80_000), german)[-1] == "<|de|>"


def test_a_clip_that_leaves_doubt_takes_the_language_of_the_audio_around_it(recognizer):
    whisper_base, german = recognizer("openai/whisper-base"), read_audio(EXAMPLES / "anruf.flac")  # a robot's voice

    def language(audio, **span):
        return next(whisper_base.drafts(audio, PhraseList(), **span))[1].language

    assert language(german) == "de"
    assert language(np.concatenate([*[CALL] * 3, german]), offset=3 * len(CALL) / 16000) == "en"


def test_timestamps_follow_the_rules_of_transformers():
    processor, model = AutoProcessor.from_pretrained(WHISPER), WhisperForConditionalGeneration.from_pretrained(WHISPER)
    speech, greedy = (
        np.concatenate([CALL, speak("That was all. Thank you for listening.")]),
        WhisperSpeech2Text(WHISPER, beam_size=1),
    )
    features = processor(speech, sampling_rate=16000, return_tensors="pt").input_features
    expected = model.generate(features, return_timestamps=True, force_unique_generate_call=True)[0].tolist()
    greedy.asr_model.decoder.may_write_times = True
    greedy.beam_search.set_hyp_primer(greedy.tokenizer.prompt("en", timestamps=True))
    with torch.no_grad():
        encoded, _ = greedy.asr_model.encode(torch.from_numpy(speech)[None], torch.tensor([len(speech)]))
        written = greedy.beam_search.forward(encoded[0])[0].yseq.tolist()
    assert written == expected
    assert sum(token >= greedy.asr_model.decoder.timestamps.first for token in written) >= 4


@pytest.mark.parametrize(
    ("tokens", "kept", "resume"),
    [
        ([100, 1, 150, 150, 2, 200], 6, None),
        ([100, 1, 150, 160], 3, 1.0),
        ([100, 1, 150, 150, 2], 3, 1.0),
        ([100, 1, 295, 295], 4, None),
        ([100, 1, 2], 3, None),
        ([], 0, None),
    ],
)
def test_a_segment_that_was_begun_is_heard_again(tokens, kept, resume):
    assert Timestamps(first=100, eos=90).finished(tokens, 4.0) == (tokens[:kept], resume)


def test_a_long_recording_loses_and_doubles_no_word_at_its_cuts(recognizer):
    animals = ["horse", "rabbit", "tiger", "monkey", "turtle", "spider", "dolphin", "elephant", "chicken", "lion"]
    text = " ".join(
        f"Then the {animal} came into the garden, looked around for a while, and went home." for animal in animals
    )
    words = split_words(recognizer(WHISPER).transcribe(speak(text)).text)
    assert [word for word in words if word in animals] == animals
    assert len(words) == pytest.approx(len(split_words(text)), abs=2)


@pytest.mark.parametrize(
    ("sentence", "phrase"),
    [
        ("The patient has severe hypotension today.", "hypertension"),
        ("Claude is good, but I prefer Claude.", "Claude Code"),
        ("We train it in PyTorch with a lightning fast loop.", "PyTorch Lightning"),
    ],
)
def test_a_list_leaves_the_beam_alone_and_reports_all_that_it_changes(recognizer, sentence, phrase):
    plain, listed = (recognizer(WHISPER).transcribe(speak(sentence), phrases) for phrases in (None, [phrase]))
    assert undo(listed) == listed.draft == plain.text
    assert all(match.confidence < 1 or match.replaced.lower() == phrase.lower() for match in listed.matches)
