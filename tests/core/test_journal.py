from earmark.io.journal import Journal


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
