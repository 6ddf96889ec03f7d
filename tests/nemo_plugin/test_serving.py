"""NeMo's ways through a stream that go around a model's `transcribe`."""

import numpy as np
import pytest
import torch
from nemo.collections.asr.inference.factory.pipeline_builder import PipelineBuilder
from nemo.collections.asr.inference.streaming.framing.request_options import ASRRequestOptions
from nemo.collections.asr.parts.submodules.aed_decoding.aed_batched_streaming import GreedyBatchedStreamingAEDComputer
from nemo.collections.asr.parts.utils import streaming_utils
from nemo.collections.asr.parts.utils.rnnt_utils import batched_hyps_to_hypotheses
from omegaconf import OmegaConf

import earmark_nemo
from conftest import undo
from earmark import EarmarkError, Phrase
from earmark.audio import write_audio
from earmark.search.correction import features
from systems import BEAM, Nemo
from toys import CLIPS, NAMES

LISTED = [Phrase("Gra Fana Inc", sounds_like=["grafana"]), "KUBERNETES"]
BUFFERS = {"left_padding_size": 2.4, "right_padding_size": 1.6, "chunk_size": 0.48, "padding_mode": "right"}
CACHES = {"att_context_size": None, "use_cache": True, "use_feat_cache": True, "num_slots": 4}
PIPELINES = {
    "buffered-ctc": ("parakeet", "buffered", "ctc", BUFFERS),
    "buffered-rnnt": ("parakeet", "buffered", "rnnt", {**BUFFERS, "stateful": False}),
    "buffered-rnnt-stateful": ("parakeet", "buffered", "rnnt", {**BUFFERS, "stateful": True}),
    "cache-aware-ctc": ("fastconformer_streaming", "cache_aware", "ctc", CACHES),
    "cache-aware-rnnt": ("fastconformer_streaming", "cache_aware", "rnnt", CACHES),
}


def pipeline_config(model, kind, decoder, streaming):
    asr = {"model_name": str(model), "device": "cpu", "device_id": 0, "compute_dtype": "float32", "use_amp": False}
    frames = {"sample_rate": 16000, "batch_size": 2, "word_boundary_tolerance": 4, "request_type": "frame"}
    return {
        **{"pipeline_type": kind, "asr_decoding_type": decoder, "log_level": 40, "matmul_precision": "highest"},
        **{"enable_itn": False, "enable_nmt": False, "return_tail_result": False, "asr_output_granularity": "segment"},
        "asr": {**asr, "decoding": {"strategy": "greedy_batch"}},
        "itn": {"batch_size": 1, "n_jobs": 1, "left_padding_size": 4},
        "confidence": {"aggregation": "mean", "method_cfg": {"name": "max_prob"}},
        "endpointing": {"stop_history_eou": 800, "residue_tokens_at_end": 2},
        "streaming": {**frames, **streaming},
    }


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("clips") / "clip.wav" for _ in CLIPS]
    for path, clip in zip(paths, CLIPS, strict=True):
        write_audio(path, np.pad(clip, (0, 16_000)), 16000)
    return [*map(str, paths)]


@pytest.fixture(params=PIPELINES)
def pipeline(request, toy):
    name, *settings = PIPELINES[request.param]
    return PipelineBuilder.build_pipeline(OmegaConf.create(pipeline_config(toy(f"nemo/{name}"), *settings)))


def steps_of(pipeline, files, lists=None, granularity="segment"):
    """Each stream's outputs."""
    requests, outputs = pipeline.get_request_generator(), {}
    requests.set_audio_filepaths(files, [ASRRequestOptions(asr_output_granularity=granularity) for _ in files])
    requests.set_progress_bar(None)
    for batch in requests:
        given = {"phrases_per_audio": [lists[each.stream_id] for each in batch]} if lists else {}
        for output in pipeline.transcribe_step(batch, **given):
            outputs.setdefault(output.stream_id, []).append(output)
    return list(outputs.values())


def texts_of(streams, field="final_transcript"):
    return [getattr(step, field).strip() for steps in streams for step in steps]


@pytest.mark.parametrize("granularity", ["segment", "word"])
def test_a_pipeline_writes_the_users_spelling_and_reports_its_edits(pipeline, files, granularity):
    plain = steps_of(pipeline, files, granularity=granularity)
    biased = steps_of(earmark_nemo.attach(pipeline, LISTED, strength=2), files, granularity=granularity)
    steps = [step for own in biased for step in own]
    assert [step.transcript.text for step in steps] == texts_of(biased)
    assert [undo(step.transcript) for step in steps] == texts_of(plain)
    written = [match.text for step in steps for match in step.transcript.matches]
    if type(pipeline).__name__ == "CacheAwareCTCPipeline":  # its features are not quite those that the toy has learned
        assert written
    else:
        assert written == ["Gra Fana Inc", "KUBERNETES"]
    for step, stock in zip(steps, (step for own in plain for step in own), strict=True):
        assert " ".join(segment.text for segment in step.final_segments).split() == step.final_transcript.split()
        assert [each.end for each in step.final_segments[-1:]] == [each.end for each in stock.final_segments[-1:]]
    assert written[0] in " ".join(each["text"] for each in pipeline.run(files).values())
    assert texts_of(steps_of(earmark_nemo.detach(pipeline), files, granularity=granularity)) == texts_of(plain)


def test_each_stream_of_a_pipeline_has_its_own_list_in_its_partial_results_too(pipeline, files):
    plain = steps_of(pipeline, files)
    earmark_nemo.attach(pipeline, strength=2)
    streams = steps_of(pipeline, files * 2, [NAMES, [], [], NAMES])
    for field in ("final_transcript", "partial_transcript"):
        assert texts_of([streams[2], streams[1]], field) == texts_of(plain, field)
    assert texts_of([streams[0], streams[3]]) != texts_of(plain)
    for partial, stock in zip(*(texts_of(each[:1], "partial_transcript") for each in (streams, plain)), strict=True):
        assert "Grafana " in partial or " Gravana " not in stock


@pytest.mark.parametrize("pipeline", [name for name in PIPELINES if "rnnt" in name], indirect=True)
def test_a_pipeline_is_asked_about_the_frames_in_which_it_wrote_each_word(pipeline, files, monkeypatch):
    """Elsewhere, even its own words would seem unlikely to it."""
    monkeypatch.setattr("earmark.search.correction.streams.longest_run", lambda _: 0)  # so that words settle
    doubts, stock = [], features.add_doubts

    def recorded(candidates, of_words, *args):
        doubts.extend(of_words)
        stock(candidates, of_words, *args)

    monkeypatch.setattr("earmark.search.evidence.decoder.add_doubts", recorded)
    steps_of(earmark_nemo.attach(pipeline, ["Grafana", "Kubernetes", "Dashbords"]), files)
    assert max(doubts) < 3


def feed_computer(model, state=None):
    """As a script does: the encoder's frames in chunks, whose results it merges."""
    signal, lengths = torch.nn.utils.rnn.pad_sequence([*map(torch.from_numpy, CLIPS)], True), [*map(len, CLIPS)]
    with torch.inference_mode():
        encoded, frames = model.eval()(input_signal=signal, input_signal_length=torch.tensor(lengths))
        for start in range(0, encoded.shape[2], 3):
            chunk = {"x": encoded[:, :, start : start + 3].transpose(1, 2), "out_len": (frames - start).clamp(0, 3)}
            found, state = model.decoding.decoding.decoding_computer(**chunk, prev_batched_state=state)
            yield found


@pytest.mark.parametrize("name", ["parakeet", "hybrid"])
def test_a_script_that_feeds_the_decoding_computer_gets_the_users_spelling(toy, name, monkeypatch):
    monkeypatch.setattr("earmark.search.correction.streams.longest_run", lambda _: 0)  # so that words settle
    system = Nemo(toy, name, "greedy_batch", tdt_include_token_duration=True)
    plain, model = system.texts(CLIPS), earmark_nemo.attach(system.model, LISTED, strength=2)
    merged, *later = feed_computer(model)
    with torch.inference_mode():
        for chunk in later:
            results = batched_hyps_to_hypotheses(merged.merge_(chunk).clone(), batch_size=2)
        with pytest.raises(EarmarkError, match="merge_"):
            batched_hyps_to_hypotheses(later[1])
    for result in results:
        result.text = model.tokenizer.ids_to_text(result.y_sequence.tolist())
    assert [[match.text for match in result.matches] for result in results] == [["Gra Fana Inc"], ["KUBERNETES"]]
    assert [undo(result) for result in results] == plain
    words = model.decoding.compute_rnnt_timestamps(results[0]).timestamp["word"]
    assert [word["word"] for word in words] == results[0].text.split()


def test_frame_batch_asr_is_corrected(toy, files):
    model = Nemo(toy, "parakeet", "greedy_batch", "ctc").model.eval()

    def transcribe():
        buffered = streaming_utils.FrameBatchASR(model, frame_len=2.4, total_buffer=2.4)
        buffered.read_audio_file(files[0], 0, 0.08)
        return buffered.transcribe(tokens_per_chunk=29, delay=29)

    plain = transcribe()
    earmark_nemo.attach(model, NAMES, strength=2)
    assert transcribe() == plain.replace("Gravana", "Grafana") != plain


def test_a_path_that_cannot_be_biased_is_an_error(toy, files):
    system, canary = Nemo(toy, "parakeet", "malsd_batch", **BEAM), Nemo(toy, "canary").model
    for model in (system.model, canary):
        earmark_nemo.attach(model, NAMES)
    with pytest.raises(EarmarkError, match="greedy_batch"):
        next(feed_computer(system.model))
    for kind in ("BatchedFrameASRRNNT", "BatchedFrameASRTDT", "LongestCommonSubsequenceBatchedFrameASRRNNT"):
        buffered = getattr(streaming_utils, kind)(system.model, batch_size=1)
        buffered.lcs_delay = 1
        with pytest.raises(EarmarkError, match=f"{kind}: use a pipeline"):
            buffered.transcribe(20, 30)
    with pytest.raises(EarmarkError, match="FrameBatchMultiTaskAED"):
        GreedyBatchedStreamingAEDComputer(canary, 4, OmegaConf.create({"streaming_policy": "waitk"}))()
