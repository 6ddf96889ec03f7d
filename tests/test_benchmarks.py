from benchmarks.caching import code_version


def test_a_cache_key_changes_with_the_code_and_its_data_but_not_with_a_comment(tmp_path):
    def version(code, words):
        (tmp_path / "core").mkdir(exist_ok=True)
        (tmp_path / "core/judge.py").write_text(code)
        (tmp_path / "core/words.txt").write_text(words)
        return code_version.__wrapped__(("core",), tmp_path)

    first = version("LIMIT = 1", "a")
    assert version("LIMIT = 1  # nats", "a") == first
    assert version("LIMIT = 2", "a") != first
    assert version("LIMIT = 1", "b") != first
