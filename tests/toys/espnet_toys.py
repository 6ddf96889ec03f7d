import sys
import types

import torch
from espnet2.tasks import s2t, s2t_ctc
from espnet2.tasks.asr import ASRTask

from benchmarks import stock
from toys import LETTERS, lessons, padded

SIZE, STEPS = 48, 200
NO_DROPOUT = {"dropout_rate": 0.0, "positional_dropout_rate": 0.0}
ENCODER = {
    "output_size": SIZE,
    "attention_heads": 2,
    "linear_units": 64,
    "num_blocks": 1,
    "input_layer": "conv2d",
    **NO_DROPOUT,
}
BASE = {
    "frontend_conf": {"fs": 16000, "n_mels": 20, "hop_length": 160},
    "normalize": None,
    "encoder": "transformer",
    "encoder_conf": ENCODER,
    "decoder": "transformer",
    "decoder_conf": {"attention_heads": 2, "linear_units": 64, "num_blocks": 1, **NO_DROPOUT},
    "model_conf": {"ctc_weight": 0.5, "report_cer": False, "report_wer": False},
}
OWSM_TOKENS = ["<na>", "<nolang>", "<eng>", "<asr>", "<notimestamps>", "<0.00>", "<1.00>", "<2.00>"]
OWSM = {
    "fs": 16000,
    "speech_length": 2,
    **{"notime_symbol": "<notimestamps>", "first_time_symbol": "<0.00>", "last_time_symbol": "<2.00>"},
}

# ESPnet cannot even build a transducer without this training loss, which is not on PyPI.
sys.modules["warprnnt_pytorch"] = types.SimpleNamespace(
    RNNTLoss=lambda blank, **_: lambda *batch: stock.transducer_loss(*batch, blank)
)


def _pieces(folder, before=(), after=("<sos/eos>",)):
    pieces = stock.train_sentencepiece([*lessons()[3], " ".join(LETTERS)], folder / "tokenizer", 38)
    names = ["<blank>", *before, *map(pieces.id_to_piece, range(len(pieces))), *after]
    tokens = {"token_type": "bpe", "bpemodel": str(folder / "tokenizer/tokenizer.model"), "token_list": names}
    return tokens, lambda text: [names.index(piece) for piece in pieces.encode(text, out_type=str)]


def _characters():
    names = ["<blank>", "<unk>", "<space>", *LETTERS[1:], "<sos/eos>"]
    return {"token_type": "char", "token_list": names}, lambda text: [2 + LETTERS.index(letter) for letter in text]


def _train(folder, task, config, batch, samples=None, steps=STEPS, rate=6e-3):
    model = stock.build_espnet(task, config, folder)
    waves, lengths, rows, texts = lessons()
    if samples:
        waves, lengths = (
            torch.nn.functional.pad(waves, (0, samples - waves.shape[1])),
            torch.full_like(lengths, samples),
        )
    features, sizes = model.frontend(waves, lengths)
    frontend, model.frontend = model.frontend, None

    def step(_):
        kept = 160 if samples and torch.rand(()) < 0.5 else features.shape[1]  # long-form decoding drops a window's end
        return model(features[rows, :kept], sizes[rows].clamp(max=kept), *batch(texts))[0]

    stock.optimize(model, step, range(steps), steps, rate)
    model.frontend = frontend
    torch.save(model.state_dict(), folder / "valid.acc.best.pth")


def _asr(folder, vocabulary, **changes):
    tokens, tokenize = vocabulary
    _train(folder, ASRTask, {**BASE, **tokens, **changes}, lambda texts: padded([*map(tokenize, texts)], -1))


def attention(folder):
    _asr(folder, _pieces(folder))


def ctc_only(folder):
    _asr(folder, _characters(), model_conf={**BASE["model_conf"], "ctc_weight": 1.0})


def transducer(folder):
    joint = {"joint_net_conf": {"joint_space_size": SIZE}}
    _asr(folder, _pieces(folder), decoder="transducer", decoder_conf={"hidden_size": SIZE}, **joint)


def streaming(folder):
    blocks = {**ENCODER, "block_size": 20, "hop_size": 8, "look_ahead": 8}
    _asr(folder, _pieces(folder), encoder="contextual_block_transformer", encoder_conf=blocks)


def owsm(folder):
    tokens, tokenize = _pieces(folder, OWSM_TOKENS, ["<sos>", "<eos>", "<sop>"])
    na, _, language, task, untimed, start, _, end = range(1, 1 + len(OWSM_TOKENS))

    def batch(texts):
        plain = [[language, task, untimed, *tokenize(text)] for text in texts]
        timed = [[language, task, start, *tokenize(text), end] for text in texts]
        chosen = timed if torch.rand(()) < 0.4 else plain
        return *padded(chosen, -1), *padded([[na]] * len(texts)), *padded([*map(tokenize, texts)], -1)

    _train(folder, s2t.S2TTask, {**BASE, **tokens, "preprocessor_conf": OWSM}, batch, 32_000)


def owsm_ctc(folder):
    tokens, tokenize = _pieces(folder, OWSM_TOKENS, ["<sos>", "<eos>", "<sop>"])
    na, _, language, task = range(1, 5)
    branches = {
        "cgmlp_linear_units": 64,
        "cgmlp_conv_kernel": 7,
        "use_cross_attention": [True],
        "pos_enc_layer_type": "abs_pos",
        "use_ffn": True,
    }
    config = {
        **{key: BASE[key] for key in ("frontend_conf", "normalize")},
        **tokens,
        "model": "espnet_ctc",
        "model_conf": {"report_cer": False, "report_wer": False, "ctc_asr_only": [False]},
        "encoder": "e_branchformer_ctc",
        "encoder_conf": {**ENCODER, **branches, "attention_layer_type": "selfattn"},
        "promptencoder": "transformer",
        "promptencoder_conf": {key: value for key, value in ENCODER.items() if key != "input_layer"},
        "preprocessor_conf": OWSM,
    }

    def batch(texts):
        written = padded([[language, task, *tokenize(text)] for text in texts], -1)
        return *written, *padded([[na]] * len(texts)), *written, *padded([[language, task]] * len(texts))

    _train(folder, s2t_ctc.S2TTask, config, batch, 32_000, 2 * STEPS, 3e-3)
