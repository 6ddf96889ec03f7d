"""The speech LLMs' real model and processor classes at a tiny size, with ChatML templates."""

import json

import torch
import transformers as hf
from tokenizers import pre_tokenizers

from benchmarks import stock
from earmark.llm.families import open_family
from earmark.llm.forcing import repeatable
from toys import lessons, padded

STEPS, IGNORED = 200, -100
TEXT = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
}
AUDIO = {"d_model": 16, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 16, "output_dim": 32}
MARKS = {name: f"<|{name}|>" for name in ("audio_token", "audio_bos_token", "audio_eos_token")}
SIGHTS = {name: f"<|{name}|>" for name in ("image_token", "video_token", "vision_bos_token", "vision_eos_token")}
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% for c in m.content %}{% if c.type == 'audio' %}"
    "<|audio_bos_token|><|audio_token|><|audio_eos_token|>{% else %}{{ c.text }}{% endif %}{% endfor %}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def _tokenizer():
    vocab = {letter: i for i, letter in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    tokenizer = hf.Qwen2Tokenizer(vocab, [], eos_token="<|im_end|>", extra_special_tokens={**MARKS, **SIGHTS})
    tokenizer.add_tokens(["<|im_start|>"], special_tokens=True)
    tokenizer.add_tokens(["<asr_text>"])
    return tokenizer, {**TEXT, "vocab_size": len(tokenizer) + 7, "max_position_embeddings": 1000}


def _train(folder, model, processor, answer):
    """`answer` puts a transcript into the form that the family answers in."""
    _save(folder / "untrained", model, processor)
    family, (waves, lengths, _, _) = open_family(str(folder / "untrained"), "cpu"), lessons()
    requests = [family.requests([wave[:n].numpy()], [""], None) for wave, n in zip(waves, lengths, strict=True)]
    _teach(family, [_embedded(family.model, request) for request in requests], answer)
    (model.thinker if hasattr(model, "thinker") else model).load_state_dict(family.model.state_dict())
    _save(folder, model, processor)


def _teach(family, heard, answer):
    """`heard` has the embeddings of the request for each wave of the lessons."""
    *_, rows, texts = lessons(cased=True)
    answers = [[*family.tokenizer.encode(answer(text)), family.tokenizer.eos_token_id] for text in texts]
    embed = family.model.get_input_embeddings().requires_grad_(False)
    family.model.get_decoder().norm.weight.data *= 20  # the output layer may be those small embeddings
    inputs = [torch.cat([heard[row], embed(torch.tensor(own))]) for row, own in zip(rows, answers, strict=True)]
    labels, _ = padded([[IGNORED] * len(heard[row]) + own for row, own in zip(rows, answers, strict=True)], IGNORED)
    batch = {"inputs_embeds": torch.nn.utils.rnn.pad_sequence(inputs, batch_first=True), "labels": labels}
    stock.optimize(family.model, lambda _: family.model(**batch).loss, range(STEPS), STEPS, 1e-2)


@torch.no_grad()
@repeatable()
def _embedded(model, request):
    """What the random audio encoder makes of a clip. Only the language model learns."""
    return model(**request, output_hidden_states=True).hidden_states[0][0]


def _save(folder, model, processor):
    if not hasattr(model, "thinker"):  # Qwen3-Omni's generation config has no end token
        model.generation_config.update(
            eos_token_id=processor.tokenizer.eos_token_id, pad_token_id=processor.tokenizer.pad_token_id
        )
    processor.save_pretrained(folder)
    model.save_pretrained(folder)


def qwen3_asr(folder):
    tokenizer, text = _tokenizer()
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("audio", "pad", "eos")}
    config = hf.Qwen3ASRConfig(
        audio_config={**AUDIO, "downsample_hidden_size": 4}, text_config={**text, "head_dim": 16}, **ids
    )
    processor = hf.Qwen3ASRProcessor(hf.Qwen3ASRFeatureExtractor(), tokenizer, TEMPLATE)
    _train(folder, hf.Qwen3ASRForConditionalGeneration(config), processor, "language English<asr_text>{}".format)


def vibevoice(folder):
    tokenizer, text = _tokenizer()
    small = {"hidden_size": 8, "num_filters": 1, "depths": [1] * 7, "initializer_range": 0.3}
    config = hf.VibeVoiceAsrConfig(
        acoustic_tokenizer_encoder_config={**small, "vae_std": 0.01},
        semantic_tokenizer_encoder_config=dict(small),
        text_config=text,
        **{f"{name}_id": getattr(tokenizer, f"{name}_id") for name in MARKS},
    )
    processor = hf.VibeVoiceAsrProcessor(hf.VibeVoiceAcousticTokenizerFeatureExtractor(), tokenizer, TEMPLATE, **MARKS)
    model = hf.VibeVoiceAsrForConditionalGeneration(config)
    _train(folder, model, processor, lambda text: json.dumps([{"Speaker": 0, "Content": text}]))


def qwen3_omni(folder):
    tokenizer, text = _tokenizer()
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    sight = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
    thinker = {
        "audio_config": {**AUDIO, "downsample_hidden_size": 4},
        "vision_config": {**sight, "deepstack_visual_indexes": [0]},
        "text_config": {
            **text,
            "moe_intermediate_size": 16,
            "num_experts": 2,
            "num_experts_per_tok": 1,
            "rope_parameters": rope,
        },
        **{f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("audio", "image", "video")},
        "audio_start_token_id": tokenizer.audio_bos_token_id,
        "vision_start_token_id": tokenizer.vision_bos_token_id,
    }
    model = hf.Qwen3OmniMoeForConditionalGeneration(
        hf.Qwen3OmniMoeConfig(thinker_config=thinker, enable_audio_output=False)
    )
    features = hf.WhisperFeatureExtractor(feature_size=128)
    sights = hf.Qwen2VLImageProcessor(), hf.Qwen2VLVideoProcessor()
    _train(folder, model, hf.Qwen3OmniMoeProcessor(*sights, features, tokenizer, TEMPLATE), str)


def canary_qwen(folder):
    """NeMo's SALM: a Conformer before a Qwen3 with LoRA, saved as `nvidia/canary-qwen-2.5b` is."""
    from nemo.collections.speechlm2.models import SALM

    from earmark_nemo.salm import Salm
    from toys.nemo_toys import SIZE, _base

    tokenizer, text = _tokenizer()
    tokenizer.save_pretrained(folder / "llm")
    hf.Qwen3Config(**text, head_dim=16).save_pretrained(folder / "llm")
    connector = {"_target_": "nemo.collections.speechlm2.modules.perception.IdentityConnector", "d_model": SIZE}
    perception = {key: _base()[key] for key in ("preprocessor", "encoder")}
    config = {
        **{
            "pretrained_llm": str(folder / "llm"),
            "pretrained_asr": "nvidia/canary-1b-flash",
            "pretrained_weights": False,
        },
        **{"prompt_format": "qwen", "audio_locator_tag": "<|audioplaceholder|>"},
        "perception": {**perception, "modality_adapter": connector, "output_dim": TEXT["hidden_size"]},
    }
    salm = SALM(config)
    family, (waves, lengths, _, _) = Salm(salm), lessons()
    requests = (family.requests([wave[:n].numpy()], [""], None) for wave, n in zip(waves, lengths, strict=True))
    _teach(family, [request["inputs_embeds"][0] for request in requests], str)

    lora = {"task_type": "CAUSAL_LM", "r": 2, "target_modules": ["q_proj", "v_proj"]}
    saved = SALM({**config, "lora": lora, "prevent_freeze_params": []})
    for name, weight in saved.state_dict().items():
        if "lora_" not in name:
            weight.copy_(salm.state_dict()[name.replace("base_model.model.", "").replace(".base_layer", "")])
    saved.save_pretrained(folder)
