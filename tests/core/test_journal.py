from earmark import PhraseList
from earmark.evaluation.comparison import NO_LIST, compare
from earmark.io.journal import Journal
from earmark.io.manifest import Row


def test_a_run_goes_on_after_a_line_that_was_cut_short_and_keeps_no_failure(tmp_path):
    asked, path, failure = [], tmp_path / "journal", ValueError()

    def run(inputs):
        def compute(numbers):
            asked.append([inputs[number] for number in numbers])
            return reversed([(place, failure if each == "c" else [each]) for place, each in enumerate(asked[-1])])

        return dict(Journal(path).resumed(inputs, compute))

    assert run(["a", "b", "c"]) == {0: ["a"], 1: ["b"], 2: failure}
    path.write_bytes(path.read_bytes()[:-3])
    assert run(["c", "b", "a"]) == {0: failure, 1: ["b"], 2: ["a"]}
    assert run(["a", "b"]) == {0: ["a"], 1: ["b"]}
    assert asked == [["a", "b", "c"], ["c", "a"]]


def test_compare_takes_up_no_rows_of_another_model_at_the_same_path(tmp_path):
    model, asked = tmp_path / "model.nemo", []
    rows = {NO_LIST: [Row({"audio_filepath": "a.wav", "text": "to oslo"})]}

    def run_all(jobs):
        asked.append(len(jobs))
        return [(0, [[(model.read_text(), 1.0)]])]

    def text_from(weights):
        if not model.exists() or model.read_text() != weights:
            model.write_text(weights)
        return compare({"a": {"model": str(model)}}, rows, PhraseList(), tmp_path, run_all)["a"][NO_LIST].texts[0]

    assert [text_from(weights) for weights in ("one", "one", "another")] == ["one", "one", "another"]
    assert asked == [1, 1]
