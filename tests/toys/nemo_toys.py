import torch
from nemo.collections.asr import models
from nemo.collections.common.tokenizers.canary_tokenizer import CanaryTokenizer
from omegaconf import OmegaConf

from benchmarks import stock
from toys import LETTERS, lessons, padded

MODULES, SIZE, STEPS = "nemo.collections.asr.modules", 48, 160
DURATIONS = [0, 1, 2]


def _base():
    """Causal and chunked, so that every toy can also stream."""
    encoder = {
        **{"_target_": f"{MODULES}.ConformerEncoder", "feat_in": 32, "n_layers": 2, "d_model": SIZE, "n_heads": 2},
        **{"subsampling": "dw_striding", "subsampling_conv_channels": 16, "causal_downsampling": True},
        **{"att_context_style": "chunked_limited", "att_context_size": [16, 3], "conv_context_size": "causal"},
        **{"conv_kernel_size": 5, "conv_norm_type": "layer_norm", "ff_expansion_factor": 2},
        **dict.fromkeys(["dropout", "dropout_pre_encoder", "dropout_emb", "dropout_att"], 0.0),
    }
    features = {"features": 32, "normalize": "NA", "window_stride": 0.01, "dither": 0.0, "pad_to": 0}
    preprocessor = {"_target_": f"{MODULES}.AudioToMelSpectrogramPreprocessor", **features}
    return {"sample_rate": 16000, "preprocessor": preprocessor, "encoder": encoder}


def _head(labels):
    return {
        "_target_": f"{MODULES}.ConvASRDecoder",
        "feat_in": SIZE,
        "num_classes": len(labels) or -1,
        "vocabulary": labels,
    }


def _transducer(**joint):
    return {
        "model_defaults": {"enc_hidden": SIZE, "pred_hidden": SIZE},
        "decoder": {"_target_": f"{MODULES}.RNNTDecoder", "prednet": {"pred_hidden": SIZE, "pred_rnn_layers": 1}},
        "joint": {
            "_target_": f"{MODULES}.RNNTJoint",
            "jointnet": {"joint_hidden": SIZE, "activation": "relu"},
            **joint,
        },
        "decoding": {"strategy": "greedy_batch", "greedy": {"max_symbols": 10}, "beam": {"beam_size": 2}},
    }


def _tokenizer(folder, cased):
    stock.train_sentencepiece([*lessons(cased)[3], " ".join(LETTERS)], folder / "tokenizer", 44 if cased else 38)
    return {"dir": str(folder / "tokenizer"), "type": "bpe"}


def _train(model, loss, cased=False):
    waves, lengths, rows, texts = lessons(cased)
    tokenize = model.tokenizer.text_to_ids if hasattr(model, "tokenizer") else lambda text: [*map(LETTERS.index, text)]
    tokens, counts = padded([tokenize(text) for text in texts])
    features, sizes = model.preprocessor(input_signal=waves, length=lengths)

    def step(_):
        encoded, frames = model.encoder(audio_signal=features, length=sizes)
        return loss(model, encoded[rows], frames[rows], tokens, counts)

    stock.optimize(model, step, range(STEPS), STEPS, 1e-2)
    return model


def _ctc_loss(model, encoded, frames, tokens, counts):
    log_probs = model.decoder(encoder_output=encoded)
    return model.loss(log_probs=log_probs, targets=tokens, input_lengths=frames, target_lengths=counts)


def _tdt_loss(model, encoded, frames, tokens, counts):
    """Along one fixed path: after four frames, a token in each frame, and then blanks."""
    predicted = model.decoder(targets=tokens, target_length=counts)[0]
    times = torch.arange(encoded.shape[2])
    states = (times - 4).clamp(min=0).minimum(counts[:, None])
    logits = model.joint.joint(encoded.transpose(1, 2), predicted.transpose(1, 2))[
        torch.arange(len(tokens))[:, None], times, states
    ]
    blank = model.decoder.blank_idx
    wanted = torch.where(
        (times >= 4) & (states < counts[:, None]), tokens.gather(1, states.clamp(max=tokens.shape[1] - 1)), blank
    )
    logits, wanted = logits[times < frames[:, None]], wanted[times < frames[:, None]]
    labels = torch.nn.functional.cross_entropy(logits[:, : blank + 1], wanted)
    return labels - logits[:, blank + 1 :].log_softmax(-1)[:, DURATIONS.index(1)].mean()


def ctc_characters(folder):
    config = {**_base(), "labels": LETTERS, "decoder": _head(LETTERS)}
    return _train(models.EncDecCTCModel(OmegaConf.create(config)), _ctc_loss)


def ctc_cased(folder):
    config = {**_base(), "tokenizer": _tokenizer(folder, cased=True), "decoder": _head([])}
    return _train(models.EncDecCTCModelBPE(OmegaConf.create(config)), _ctc_loss, cased=True)


def rnnt_characters(folder):
    return _train(
        models.EncDecRNNTModel(OmegaConf.create({**_base(), **_transducer(), "labels": LETTERS})), stock.hybrid_loss
    )


def tdt_cased(folder):
    config = {**_base(), **_transducer(num_extra_outputs=len(DURATIONS)), "tokenizer": _tokenizer(folder, cased=True)}
    config["decoding"].update(model_type="tdt", durations=DURATIONS)
    config["loss"] = {"loss_name": "tdt", "tdt_kwargs": {"durations": DURATIONS}}
    return _train(models.EncDecRNNTBPEModel(OmegaConf.create(config)), _tdt_loss, cased=True)


def hybrid(folder):
    config = {**_base(), **_transducer(), "tokenizer": _tokenizer(folder, cased=False)}
    config["aux_ctc"] = {"ctc_loss_weight": 0.3, "decoder": _head([]), "decoding": {"strategy": "greedy_batch"}}
    return _train(models.EncDecHybridRNNTCTCBPEModel(OmegaConf.create(config)), stock.hybrid_loss)


def canary(folder):
    CanaryTokenizer.build_special_tokenizer(["transcribe", "translate", "en"], folder / "special")
    languages = {"spl_tokens": {"dir": str(folder / "special"), "type": "bpe"}, "en": _tokenizer(folder, cased=True)}
    custom = {"_target_": "nemo.collections.common.tokenizers.canary_tokenizer.CanaryTokenizer", "tokenizers": None}
    layers = {
        "hidden_size": SIZE,
        "inner_size": SIZE,
        "num_layers": 1,
        "num_attention_heads": 2,
        "max_sequence_length": 64,
    }
    slots = {"source_lang": "en", "target_lang": "en", "task": "asr", "pnc": "yes"}
    config = {
        **_base(),
        "tokenizer": {"dir": None, "type": "agg", "langs": languages, "custom_tokenizer": custom},
        "prompt_format": "canary",
        "prompt_defaults": [{"role": "user", "slots": slots}],
        "model_defaults": dict.fromkeys(["asr_enc_hidden", "lm_enc_hidden", "lm_dec_hidden"], SIZE),
        "transf_decoder": {
            "_target_": f"{MODULES}.transformer.get_nemo_transformer",
            **{"model_name": None, "pretrained": False, "encoder": False, "pre_ln_final_layer_norm": True},
            "config_dict": {**layers, "pre_ln": True, "vocab_size": None},
        },
        "head": {
            "_target_": "nemo.collections.asr.parts.submodules.token_classifier.TokenClassifier",
            **{"hidden_size": SIZE, "num_classes": None, "num_layers": 1, "log_softmax": True},
        },
        "loss": {
            "_target_": "nemo.collections.common.losses.smoothed_cross_entropy.SmoothedCrossEntropyLoss",
            "pad_id": None,
        },
        "decoding": {
            "strategy": "beam",
            "return_best_hypothesis": True,
            "beam": {"beam_size": 1, "max_generation_delta": 20},
        },
        "restore_timestamps_model": False,
    }
    model = models.EncDecMultiTaskModel(OmegaConf.create(config))
    waves, lengths, rows, texts = lessons(cased=True)
    prompt = model.prompt.encode_dialog(model.prompt.get_default_dialog_slots())["context_ids"].tolist()
    tokens, counts = padded(
        [[*prompt, *model.tokenizer.text_to_ids(text, "en"), model.tokenizer.eos] for text in texts],
        model.tokenizer.pad,
    )
    features, sizes = model.preprocessor(input_signal=waves, length=lengths)

    def step(_):
        heard = {"processed_signal": features[rows], "processed_signal_length": sizes[rows]}
        return model.loss(
            log_probs=model(**heard, transcript=tokens[:, :-1], transcript_length=counts - 1)[0], labels=tokens[:, 1:]
        )

    stock.optimize(model, step, range(STEPS), STEPS, 5e-3)
    return model
