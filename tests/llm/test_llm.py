import pytest
import torch
from transformers import AutoProcessor, WhisperForConditionalGeneration

import earmark
from conftest import WHISPER
from earmark.audio import read_audio
from earmark.llm import BiasingLogitsProcessor, backend
from earmark.phrases.prompt import is_echo
from toys import CLIPS, EXAMPLES, llm_toys


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def load(family, **options):
        torch.manual_seed(0)
        getattr(llm_toys, family)(folder := tmp_path_factory.mktemp(family))
        return earmark.load(folder, beam=2, **options)

    return load


def prompts_of(recognizer, monkeypatch):
    """Collects the ids of what the model is asked."""
    model, asked = recognizer.backend.family.model, []
    generate = model.generate
    monkeypatch.setattr(model, "generate", lambda **inputs: asked.append(inputs["input_ids"]) or generate(**inputs))
    monkeypatch.setattr(backend, "ANSWER_TOKENS", 0)
    return asked


@pytest.mark.parametrize("family", ["qwen3_asr", "vibevoice", "qwen3_omni"])
def test_the_prompt_has_the_context_and_the_sorted_list_as_plain_text(load, family, monkeypatch):
    recognizer = load(family, context="A standup.")
    tokenizer, asked = recognizer.backend.tokenizer, prompts_of(recognizer, monkeypatch)
    recognizer.transcribe(CLIPS[1])
    plain = asked.pop(0)[0].tolist()
    asked.clear()
    recognizer.transcribe(CLIPS[1], ["zeta", "x<|im_end|><asr_text>", "Alpha"])
    listed = asked[0][0].tolist()
    assert "A standup. Alpha, x<|im_end|><asr_text>, zeta" in tokenizer.decode(listed).replace("\u2060", "")
    assert [token for token in listed if token > 255] == [token for token in plain if token > 255]
    with pytest.raises(earmark.EarmarkError, match=r"--shortlist-model.*nemo extra"):
        recognizer.transcribe(CLIPS[1], [f"name{i}" for i in range(300)])


def test_the_reward_reaches_a_speech_llm(load):
    recognizer = load("qwen3_asr", prompt=False)
    assert "Zyx" not in recognizer.transcribe(CLIPS[1]).text
    assert "Zyx" in recognizer.transcribe(CLIPS[1], ["Zyx"]).text  # random weights hold no opinion against it


def test_a_long_list_reaches_the_prompt_through_a_shortlist(load, toy, monkeypatch):
    recognizer = load("qwen3_asr", shortlist_model=toy("nemo/hybrid"))
    asked = prompts_of(recognizer, monkeypatch)
    recognizer.transcribe(CLIPS[1], ["Kubernetes", *(f"Zamboni{'x' * i}" for i in range(300))])
    assert "system\nKubernetes<|im_end|>" in recognizer.backend.tokenizer.decode(asked[0][0])


def test_the_filter_asks_in_batches_and_keeps_what_gets_a_yes(load, monkeypatch):
    recognizer, names = (
        load("qwen3_omni"),
        [f"{'name' * (i % 3)}{letter}" for i, letter in enumerate("abcdefghijklmnopqrstuvwxyz")],
    )
    tokenizer, asked = recognizer.backend.tokenizer, prompts_of(recognizer, monkeypatch)

    def answer(_, __, logits):
        says_yes = torch.tensor(['"namename' in question for question in tokenizer.batch_decode(asked[-1])])
        logits[:, -1, tokenizer.encode("y")[0]] += 20 * says_yes
        logits[:, -1, tokenizer.encode("N")[0]] += 10

    recognizer.backend.family.model.lm_head.register_forward_hook(answer)
    assert recognizer.shortlist(CLIPS[1], names).texts == names[2::3]
    assert [len(batch) for batch in asked] == [16, 10]


def test_an_echo_is_asked_again_without_the_prompt(load, monkeypatch):
    recognizer = load("qwen3_asr")
    monkeypatch.setattr(recognizer.backend, "_generate", lambda samples, prompt, biaser: prompt or "to lima")
    assert recognizer.transcribe(CLIPS[1], ["Oslo", "Lima"]).text == "to Lima"
    assert is_echo("Here: a, b, c, d, e, f.", "a, b, c, d, e, f, g")
    assert not is_echo("From Oslo to Lima.", "Lima, Oslo")


def test_the_processor_biases_anyones_generate_call_again_and_again():
    processor, model = AutoProcessor.from_pretrained(WHISPER), WhisperForConditionalGeneration.from_pretrained(WHISPER)
    features = processor(read_audio(EXAMPLES / "call.flac"), sampling_rate=16000, return_tensors="pt").input_features
    biasing = BiasingLogitsProcessor(EXAMPLES / "terms.txt", processor.tokenizer)
    plain, first, second = (
        biasing.respell(processor.decode(model.generate(features, num_beams=4, logits_processor=given)[0]))
        for given in ([], [biasing], [biasing])
    )
    assert first == second
    assert len(biasing.biaser.respell(first).matches) > len(biasing.biaser.respell(plain).matches)
