import pytest

from earmark import EarmarkError
from earmark.cli.overwriting import HEAD, refuse_overwrite


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("recording", b"RIFF\x24\0\0\0WAVE"),
        ("a.mp3", b"\xff\xfb\x90\x64"),
        ("a.onnx", b"\x08\x07\x12\x07pytorch\0"),
        ("terms.CSV", b"phrase\nGrafana\n"),
        ("terms.txt", b"Grafana\nRed Hat\n"),
        ("terms.json", b'["Grafana"]'),
        ("terms.txt", "Siobhán\n".encode("utf-16")),
        ("references.jsonl", b'{"audio_filepath": "a.wav", "text": "hello"}\n'),
        ("model/tokens.txt", b"<blank>\na\n"),
    ],
)
def test_what_no_command_wrote_is_kept(tmp_path, name, content):
    (tmp_path / "model").mkdir()
    (tmp_path / name).write_bytes(content)
    with pytest.raises(EarmarkError, match="delete it first"):
        refuse_overwrite(tmp_path / name, [tmp_path / "model"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.json", ""),
        ("out.txt", "a" + "é" * HEAD),
        ("out.txt", "a.wav\tyes\nb.wav\tno\n"),
        ("out.srt", "1\n00:00:00,500 --> 00:00:01,250\nSiobhán\n"),
        ("model/out.json", '{"audio_filepath": "a.wav", "pred_text": "hello"}\n'),
        ("short.jsonl", '{"audio_filepath": "a.wav", "phrases": []}\n'),
    ],
    ids=lambda value: value[:12],
)
def test_an_earlier_output_is_replaced(tmp_path, name, content):
    (tmp_path / "model").mkdir()
    (tmp_path / name).write_text(content, "utf-8")
    assert refuse_overwrite(tmp_path / name, [tmp_path / "model", tmp_path / ("x" * 5000)]) is None
