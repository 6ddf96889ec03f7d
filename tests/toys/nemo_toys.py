"""Those with a published model's name have its kinds of tokens, its vocabulary's size and its config's keys."""

import random
from importlib.resources import files

import torch
from nemo.collections.asr import models
from nemo.collections.asr.models.rnnt_bpe_models_prompt import EncDecRNNTBPEModelWithPrompt
from nemo.collections.common.tokenizers.canary_tokenizer import CanaryTokenizer
from nemo.utils import AppState
from omegaconf import OmegaConf

from benchmarks import stock
from toys import LETTERS, lessons, padded

MODULES, SIZE, STEPS = "nemo.collections.asr.modules", 48, 160
DURATIONS = [0, 1, 2, 3, 4]
LANGUAGES = {"en-US": 0, "en": 0, "de-DE": 9, "auto": 101}


def _base():
    """Causal and chunked, so that every toy can also stream."""
    encoder = {
        **{"_target_": f"{MODULES}.ConformerEncoder", "feat_in": 32, "n_layers": 2, "d_model": SIZE, "n_heads": 2},
        **{"subsampling": "dw_striding", "subsampling_conv_channels": 16, "causal_downsampling": True},
        **{"att_context_style": "chunked_limited", "att_context_size": [16, 3], "conv_context_size": "causal"},
        **{"conv_kernel_size": 5, "conv_norm_type": "layer_norm", "ff_expansion_factor": 2},
        **dict.fromkeys(["dropout", "dropout_pre_encoder", "dropout_emb", "dropout_att"], 0.0),
    }
    features = {
        "sample_rate": 16000,
        "features": 32,
        "normalize": "NA",
        "window_stride": 0.01,
        "dither": 0.0,
        "pad_to": 0,
    }
    preprocessor = {"_target_": f"{MODULES}.AudioToMelSpectrogramPreprocessor", **features}
    no_data = {"manifest_filepath": None, "defer_setup": True}  # NeMo reads this block to transcribe a file
    return {"sample_rate": 16000, "preprocessor": preprocessor, "encoder": encoder, "validation_ds": no_data}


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


def _published_tokenizer(folder, *specials):
    """1,024 pieces, with capitals and punctuation."""
    draw, words = random.Random(0), files("earmark.phrases").joinpath("ordinary_words.txt").read_text().split()
    sentences = [" ".join(draw.sample(words, 4)).capitalize() + draw.choice(".,?") for _ in range(3000)]
    stock.train_sentencepiece(sentences, folder / "tokenizer", 1024, user_defined_symbols=list(specials))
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


def _with_silence(waves, lengths, most_before=0):
    """A stream's pipeline hears more of it after a clip than `transcribe` does, and may cut its frames elsewhere."""
    before, after = int(torch.randint(most_before + 1, ())), torch.randint(-8000, 24_000, lengths.shape).clamp(min=0)
    padded = torch.nn.functional.pad(waves, (before, 24_000))
    return {"input_signal": padded, "input_signal_length": before + lengths + after}


def fastconformer_streaming(folder):
    """A cache-aware hybrid RNN-T and CTC model, with few tokens."""
    config = {**_base(), **_transducer(), "tokenizer": _tokenizer(folder, cased=True)}
    config["encoder"]["att_context_size"] = [28, 13]
    config["aux_ctc"] = {"ctc_loss_weight": 0.3, "decoder": _head([]), "decoding": {"strategy": "greedy_batch"}}
    model = models.EncDecHybridRNNTCTCBPEModel(OmegaConf.create(config))
    waves, lengths, rows, texts = lessons(cased=True)
    tokens, counts = padded([model.tokenizer.text_to_ids(text) for text in texts])

    def step(_):
        signal, heard = _with_silence(waves, lengths, 2400).values()
        features, sizes = model.preprocessor(input_signal=signal, length=heard)
        is_kept = torch.rand(len(features), 1, features.shape[2]) > 0.07  # a pipeline spoils a frame of each chunk
        encoded, frames = model.encoder(audio_signal=(features + torch.randn_like(features)) * is_kept, length=sizes)
        return stock.hybrid_loss(model, encoded[rows], frames[rows], tokens, counts)

    stock.optimize(model, step, range(2 * STEPS), 2 * STEPS, 1e-2)
    return model


def parakeet(folder):
    """A hybrid TDT and CTC model, whose features are normalized, with silence of any length after a clip."""
    config = {**_base(), **_transducer(num_extra_outputs=len(DURATIONS)), "tokenizer": _published_tokenizer(folder)}
    config["preprocessor"]["normalize"] = "per_feature"
    config["encoder"].update(subsampling_factor=8, causal_downsampling=False, att_context_style="regular")
    config["encoder"].update(att_context_size=[-1, -1], conv_context_size=None)
    config["decoding"].update(model_type="tdt", durations=DURATIONS)
    config["loss"] = {"loss_name": "tdt", "tdt_kwargs": {"durations": DURATIONS}}
    config["aux_ctc"] = {"ctc_loss_weight": 0.3, "decoder": _head([]), "decoding": {"strategy": "greedy_batch"}}
    model = models.EncDecHybridRNNTCTCBPEModel(OmegaConf.create(config))
    waves, lengths, rows, texts = lessons(cased=True)
    tokens, counts = padded([model.tokenizer.text_to_ids(text) for text in texts])

    def step(_):
        encoded, frames = model(**_with_silence(waves, lengths))
        encoded, frames = encoded[rows], frames[rows]
        log_probs = model.ctc_decoder(encoder_output=encoded)
        ctc = model.ctc_loss(log_probs=log_probs, targets=tokens, input_lengths=frames, target_lengths=counts)
        return _tdt_loss(model, encoded, frames, tokens, counts) + ctc / 10

    stock.optimize(model, step, range(2 * STEPS), 2 * STEPS, 1e-2)
    return model


def nemotron(folder):
    """A cache-aware RNN-T that is told its language, and names it after each sentence."""
    config = {**_base(), **_transducer(), "tokenizer": _published_tokenizer(folder, "<en-US>", "<de-DE>")}
    config["model_defaults"].update(initialize_prompt_feature=True, num_prompts=128, prompt_dictionary=LANGUAGES)
    config["encoder"]["subsampling_factor"] = 8
    model = EncDecRNNTBPEModelWithPrompt(OmegaConf.create(config))
    waves, lengths, rows, texts = lessons(cased=True)
    tags = {0: "<en-US>", 9: "<de-DE>", 101: "<en-US>"}

    def step(_):
        index = random.choice(list(tags))
        tokens, counts = padded([model.tokenizer.text_to_ids(text and text + tags[index]) for text in texts])
        heard = {"input_signal": waves, "input_signal_length": lengths}
        encoded, frames = model(**heard, prompt_indices=torch.full_like(lengths, index))
        return stock.hybrid_loss(model, encoded[rows], frames[rows], tokens, counts)

    random.seed(0)
    stock.optimize(model, step, range(2 * STEPS), 2 * STEPS, 1e-2)
    return model


def canary(folder):
    slots = {"source_lang": "en", "target_lang": "en", "task": "asr", "pnc": "yes"}
    prompts = {"prompt_format": "canary", "prompt_defaults": [{"role": "user", "slots": slots}]}
    model = _canary(folder, ["transcribe", "translate", "en"], _tokenizer(folder, cased=True), prompts)
    return _train_canary(model, {False: slots})


def canary_flash(folder):
    """It has no default prompt, and writes a time before and after each word if it is asked to."""
    switches = [f"{no}{name}" for name in ("itn", "timestamp", "diarize") for no in ("", "no")]
    specials = ["startofcontext", "emo:undefined", "en", "de", *switches, *map(str, range(900))]
    prompts = {"prompt_format": "canary2", "prompt_defaults": None}
    slots = {"decodercontext": "", "emotion": "<|emo:undefined|>", "source_lang": "en", "target_lang": "en"}
    slots |= {"pnc": "yes", "itn": "no", "diarize": "no"}
    model = _canary(folder, specials, _published_tokenizer(folder), prompts)
    return _train_canary(model, {False: {**slots, "timestamp": "no"}, True: {**slots, "timestamp": "yes"}})


def _canary(folder, specials, tokenizer, prompts):
    CanaryTokenizer.build_special_tokenizer(specials, folder / "special")
    languages = {"spl_tokens": {"dir": str(folder / "special"), "type": "bpe"}, "en": tokenizer}
    custom = {"_target_": "nemo.collections.common.tokenizers.canary_tokenizer.CanaryTokenizer", "tokenizers": None}
    layers = {
        "hidden_size": SIZE,
        "inner_size": SIZE,
        "num_layers": 1,
        "num_attention_heads": 2,
        "max_sequence_length": 64,
    }
    config = {
        **_base(),
        "tokenizer": {"dir": None, "type": "agg", "langs": languages, "custom_tokenizer": custom},
        **prompts,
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
    }
    AppState().model_restore_path = None  # it would look for an aligner in the model that was restored last
    return models.EncDecMultiTaskModel(OmegaConf.create(config))


def _train_canary(model, prompts):
    """`prompts` has the slots that ask for a text without times and, under True, with them."""
    waves, lengths, rows, texts = lessons(cased=True)
    tokenizer, sequences = model.tokenizer, []
    for is_timed, slots in prompts.items():
        prompt = model.prompt.encode_dialog([{"role": "user", "slots": slots}])["context_ids"].tolist()
        for text in texts:
            words = [tokenizer.text_to_ids(word, "en") for word in text.split()]
            times = [[tokenizer.special_tokens[f"<|{4 * n}|>"]] if is_timed else [] for n in range(len(words) + 1)]
            answer = [token for n, word in enumerate(words) for token in times[n] + word + times[n + 1]]
            sequences.append([*prompt, *answer, tokenizer.eos])
    (tokens, counts), rows = padded(sequences, tokenizer.pad), rows.repeat(len(prompts))
    features, sizes = model.preprocessor(input_signal=waves, length=lengths)

    def step(_):
        heard = {"processed_signal": features[rows], "processed_signal_length": sizes[rows]}
        return model.loss(
            log_probs=model(**heard, transcript=tokens[:, :-1], transcript_length=counts - 1)[0], labels=tokens[:, 1:]
        )

    stock.optimize(model, step, range(STEPS), STEPS, 5e-3)
    return model
