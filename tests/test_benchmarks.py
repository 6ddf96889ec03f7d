import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks.caching import code_version
from benchmarks.data import utterances
from benchmarks.page import PAGE, markdown, publish
from benchmarks.prepare import prepare
from benchmarks.tables import TABLES
from conftest import TESTS
from downloads import RARE, write_downloads
from earmark import EarmarkError
from earmark.search.correction.soundalike import sound_alike
from toys import CLIPS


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


def test_a_download_becomes_a_data_folder_with_every_kind_of_list(tmp_path):
    data = prepare(*write_downloads(tmp_path), tmp_path / "data")
    for subset in ("train", "dev", "test-other", "test-clean"):
        assert [(each.text, each.keywords) for each in utterances(data, subset)] == [
            ("the grafana dashboards", ["grafana"]),
            ("to kubernetes", ["kubernetes"]),
        ]
    first = {lists: utterances(data, "test-other", lists)[0] for lists in ("n100", "n300", "near")}
    assert np.allclose(first["n100"].samples(), CLIPS[0], atol=1e-4)
    assert first["n100"].phrases == sorted(["grafana", *RARE[:100]])
    assert len(first["n300"].phrases) == 301
    near_misses = set(first["near"].phrases) - {"grafana", *RARE}
    assert 0 < len(near_misses) <= 3
    assert all(sound_alike(miss, "grafana") or sound_alike(miss, "dashboards") for miss in near_misses)


def test_preparing_names_what_is_missing_and_overwrites_nothing(tmp_path):
    librispeech, lists = write_downloads(tmp_path)
    with pytest.raises(EarmarkError, match="is not empty"):
        prepare(librispeech, lists, tmp_path)
    (lists / "ref/test-clean.biasing_100.tsv").write_text("")
    with pytest.raises(EarmarkError, match="has no list for 4-7-0000"):
        prepare(librispeech, lists, tmp_path / "data")
    shutil.rmtree(librispeech / "dev-other")
    with pytest.raises(EarmarkError, match="dev-other is missing"):
        prepare(librispeech, lists, tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_each_table_has_one_place_on_the_page_and_replaces_only_that(tmp_path):
    page = Path(shutil.copy(TESTS.parent / PAGE, tmp_path))
    prose = re.sub(r"(?ms)^<!-- .*?^<!-- end -->$", "", page.read_text("utf-8"))
    for name in TABLES:
        publish(name, markdown([r"\1"], [[name]]), page)
    assert re.sub(r"<!-- (.*) -->\n\| \\1 \|\n\|---\|\n\| \1 \|\n<!-- end -->", "", page.read_text("utf-8")) == prose
