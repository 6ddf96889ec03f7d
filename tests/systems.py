"""Every model class and strategy behind one interface, through each toolkit's own call."""

import copy
from functools import partial

import numpy as np

from conftest import WAV2VEC2, WHISPER
from earmark import Transcript
from earmark.integration.hub import choose_device

BEAM = {"beam": {"beam_size": 4}}


class System:
    """`transcripts` gives objects with `text`, `draft` and `matches`, and needs an attached model."""

    streams = False  # one at a time, with state that the toolkit keeps in the model

    def attach(self, phrases=None, **options):
        self.plugin.attach(self.model, phrases, **options)

    def detach(self):
        self.plugin.detach(self.model)


class Nemo(System):
    def __init__(self, toy, name, strategy=None, decoder=None, **settings):
        from nemo.collections.asr.models import ASRModel

        import earmark_nemo

        self.plugin = earmark_nemo
        self.model = (
            earmark_nemo.from_huggingface(name) if name == WAV2VEC2 else ASRModel.restore_from(toy(f"nemo/{name}"))
        ).to(choose_device(None))
        if strategy:
            self.change(decoder, strategy=strategy, **settings)

    def change(self, decoder=None, **settings):
        from omegaconf import OmegaConf

        old = self.model.cfg.aux_ctc.decoding if decoder == "ctc" else self.model.cfg.decoding
        config = OmegaConf.merge(OmegaConf.to_container(old), settings)
        self.model.change_decoding_strategy(config, **({"decoder_type": decoder} if decoder else {}))

    def texts(self, waves, **lists):
        return [result.text for result in self.transcripts(waves, **lists)]

    def transcripts(self, waves, **lists):
        return self.model.transcribe(list(waves), verbose=False, **lists)


class NemoStream(Nemo):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.dropped = self.model.encoder.streaming_cfg.drop_extra_pre_encoded  # NeMo changes it during each step

    def transcripts(self, waves, **lists):
        return self.partial_results(waves, **lists)[-1]

    def partial_results(self, waves, **lists):
        import torch
        from nemo.collections.asr.parts.utils.streaming_utils import CacheAwareStreamingAudioBuffer

        buffer, encoder = CacheAwareStreamingAudioBuffer(self.model.eval()), self.model.encoder
        for wave in waves:
            buffer.append_audio(wave)
        caches, labels, hypotheses, steps = encoder.get_initial_cache_state(len(waves)), None, None, []
        for number, (chunk, lengths) in enumerate(buffer):
            dropped = self.dropped if number else 0
            with torch.inference_mode():
                labels, results, *caches, hypotheses = self.model.conformer_stream_step(
                    chunk, lengths, *caches, buffer.is_buffer_empty(), hypotheses, labels, dropped, **lists
                )
            steps.append([copy.copy(result) for result in results])
        return steps


class Espnet(System):
    def __init__(self, toy, name, **settings):
        import earmark_espnet

        self.plugin, self.model = earmark_espnet, self.open(toy, name, settings)

    def open(self, toy, name, settings):
        from espnet2.bin import asr_inference, asr_inference_streaming, s2t_inference

        from earmark_espnet.whisper import WhisperSpeech2Text
        from toys import espnet_toys  # noqa: F401 (the transducer's loss)

        settings = {"device": choose_device(None), **settings}
        if name == WHISPER:
            return WhisperSpeech2Text(name, **settings)
        kind = asr_inference_streaming.Speech2TextStreaming if name == "streaming" else asr_inference.Speech2Text
        kind = partial(s2t_inference.Speech2Text, lang_sym="<eng>") if name.startswith("owsm") else kind
        return kind(toy(f"espnet/{name}") / "config.yaml", toy(f"espnet/{name}") / "valid.acc.best.pth", **settings)

    def texts(self, waves, **lists):
        results = self.model.batch_decode(list(waves), **lists) if len(waves) > 1 else [self.one(waves[0], **lists)]
        return [result[0][-2 if len(result[0]) == 5 else 0].strip() for result in results]

    def transcripts(self, waves, **lists):
        with self.plugin.reporting(self.model) as transcripts:
            texts = self.texts(waves, **lists)
        assert [transcript.text.strip() for transcript in transcripts] == texts
        return transcripts

    def one(self, wave, phrases_per_audio=None, **lists):
        if getattr(self.model, "ctc_only", False):  # ESPnet pads a batch to the window, but not a recording alone
            wave = np.pad(wave, (0, 32_000 - len(wave)))
        return self.model(wave, **({"phrases": phrases_per_audio[0]} if phrases_per_audio else lists))


class EspnetAlone(Espnet):
    """For the calls that take one recording."""

    def texts(self, waves, phrases_per_audio=None, **lists):
        own = [{"phrases": each} for each in phrases_per_audio] if phrases_per_audio else [lists] * len(waves)
        return [self.text(wave, **each).strip() for wave, each in zip(waves, own, strict=True)]

    def transcripts(self, waves, **lists):
        results = []
        for wave in waves:
            with self.plugin.reporting(self.model) as parts:
                text = self.text(wave, **lists)
            results.append(Transcript.join(parts[-1:] if self.streams else parts))
            assert results[-1].text == text
        return results


class EspnetStream(EspnetAlone):
    streams = True

    def text(self, wave, **lists):
        for start in range(0, len(wave), 6000):
            results = self.model(wave[start : start + 6000], is_final=start + 6000 >= len(wave), **lists)
        return results[0][0] if results else ""


class OwsmBestPath(EspnetAlone):
    def text(self, wave, **lists):
        return self.model.best_path(np.pad(wave, (0, 32_000 - len(wave))), **lists)[0][3]


class OwsmLong(EspnetAlone):
    def text(self, wave, **lists):
        context = {"context_len_in_secs": 0.08} if self.model.ctc_only else {}
        if context:  # ESPnet pads with the context, and the toy has learned where the clips lie
            wave = np.pad(wave, (0, 29_000 - len(wave)))[1280:]
        return " ".join(text for _, _, text in self.model.decode_long(wave, **context, **lists))


class SpeechLlm(System):
    """Stock is transformers' own `generate`. A prompt would change the draft itself, so it is off."""

    def __init__(self, toy, name, beam):
        from earmark.llm.families import open_family

        self.folder, self.beam, self.recognizer = toy(f"llm/{name}"), beam, None
        self.family = open_family(str(self.folder), choose_device(None))
        self.model = self.family.model

    def attach(self, phrases=None, **options):
        import earmark

        self.recognizer = earmark.load(self.folder, phrases, beam=self.beam, prompt=False, **options)

    def detach(self):
        self.recognizer = None

    def texts(self, waves, **lists):
        return (
            [each.text for each in self.transcripts(waves, **lists)] if self.recognizer else [*map(self.stock, waves)]
        )

    def transcripts(self, waves, **lists):
        return self.recognizer.transcribe(list(waves), **lists)

    def stock(self, wave):
        from earmark.llm.forcing import repeatable

        inputs = self.family.requests([wave], [""], None).to(self.model.device)
        with repeatable():
            tokens = self.model.generate(
                **inputs, num_beams=self.beam, max_new_tokens=90, eos_token_id=self.family.ends
            )
        return self.family.read(tokens[0, inputs["input_ids"].shape[1] :]) if wave.any() else ""


SYSTEMS = {
    "nemo-wav2vec2": partial(Nemo, name=WAV2VEC2),
    "nemo-ctc-characters-greedy": partial(Nemo, name="ctc_characters", strategy="greedy"),
    "nemo-ctc-cased-greedy_batch": partial(Nemo, name="ctc_cased"),
    "nemo-ctc-cased-beam_batch": partial(Nemo, name="ctc_cased", strategy="beam_batch", **BEAM),
    "nemo-rnnt-characters-greedy_batch": partial(Nemo, name="rnnt_characters"),
    "nemo-rnnt-characters-greedy": partial(Nemo, name="rnnt_characters", strategy="greedy"),
    "nemo-rnnt-characters-malsd_batch": partial(Nemo, name="rnnt_characters", strategy="malsd_batch", **BEAM),
    "nemo-tdt-cased-greedy_batch": partial(Nemo, name="tdt_cased"),
    "nemo-tdt-cased-greedy": partial(Nemo, name="tdt_cased", strategy="greedy"),
    "nemo-tdt-cased-malsd_batch": partial(Nemo, name="tdt_cased", strategy="malsd_batch", **BEAM),
    "nemo-hybrid-greedy_batch": partial(Nemo, name="hybrid"),
    "nemo-rnnt-characters-maes_batch": partial(
        Nemo, name="rnnt_characters", strategy="maes_batch", beam={"beam_size": 4, "maes_num_steps": 25}
    ),
    "nemo-hybrid-ctc": partial(Nemo, name="hybrid", strategy="greedy_batch", decoder="ctc"),
    "nemo-canary-beam1": partial(Nemo, name="canary"),
    "nemo-canary-beam4": partial(Nemo, name="canary", strategy="beam", **BEAM),
    "nemo-canary-greedy": partial(Nemo, name="canary", strategy="greedy"),
    "nemo-parakeet": partial(Nemo, name="parakeet"),
    "nemo-stream-ctc": partial(NemoStream, name="ctc_characters"),
    "nemo-stream-rnnt": partial(NemoStream, name="hybrid"),
    "nemo-stream-tdt": partial(NemoStream, name="tdt_cased"),
    "espnet-whisper-beam3": partial(Espnet, name=WHISPER, beam_size=3),
    "espnet-joint": partial(Espnet, name="attention", beam_size=4, ctc_weight=0.3),
    "espnet-attention": partial(Espnet, name="attention", beam_size=4, ctc_weight=0.0),
    "espnet-attention-greedy": partial(Espnet, name="attention", beam_size=1, ctc_weight=0.0),
    "espnet-ctc-characters": partial(Espnet, name="ctc_only", beam_size=4, ctc_weight=1.0),
    "espnet-transducer": partial(Espnet, name="transducer", beam_size=3),
    "espnet-transducer-greedy": partial(Espnet, name="transducer", beam_size=1),
    "espnet-stream": partial(EspnetStream, name="streaming", beam_size=4, ctc_weight=0.5),
    "espnet-owsm": partial(Espnet, name="owsm", beam_size=4),
    "espnet-owsm-long": partial(OwsmLong, name="owsm", beam_size=4),
    "espnet-owsm-ctc": partial(Espnet, name="owsm_ctc", beam_size=4),
    "espnet-owsm-ctc-best-path": partial(OwsmBestPath, name="owsm_ctc"),
    "espnet-owsm-ctc-long": partial(OwsmLong, name="owsm_ctc"),
    "llm-qwen3-asr": partial(SpeechLlm, name="qwen3_asr", beam=1),
    "llm-vibevoice": partial(SpeechLlm, name="vibevoice", beam=2),
    "llm-qwen3-omni": partial(SpeechLlm, name="qwen3_omni", beam=1),
}
