"""What wav2vec2's filter keeps of a list."""

from pathlib import Path

from benchmarks.clock import timed
from benchmarks.data import utterances
from benchmarks.outputs import ctc_model
from benchmarks.page import markdown
from benchmarks.systems.ctc import shortlisted
from earmark.evaluation.metrics import shortlist_figures


def table(data: Path) -> str:
    def row(lists: str) -> list[str]:
        spoken = utterances(data, "test-other", lists)
        inputs = [(ctc_model().log_probs(each), each.phrases) for each in spoken]
        kept, seconds = timed(lambda: [shortlisted(*each) for each in inputs])
        figures = shortlist_figures([(each.keywords, own) for each, own in zip(spoken, kept, strict=True)])
        shares = (f"{figures[key]:.1f}" for key in ("recall", "precision", "kept"))
        return [f"{int(lists[1:]):,}", *shares, f"{1000 * seconds / len(spoken):.1f}"]

    return markdown(["Distractors", "Recall", "Precision", "Phrases kept", "ms"], map(row, ["n100", "n1000"]))
