import os
import shutil
import subprocess
import sys
from pathlib import Path

import earmark


def test_it_runs_where_neither_the_install_nor_the_home_can_be_written_to(tmp_path):
    """Files stand where the folders would be made, which stops even the superuser."""
    copy = shutil.copytree(Path(earmark.__file__).parent, tmp_path / "earmark", ignore=lambda *_: ["__pycache__"])
    for folder in [copy, *filter(Path.is_dir, copy.rglob("*"))]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "tmp").mkdir()
    names = {"HOME": "home", "XDG_CACHE_HOME": "home", "NUMBA_CACHE_DIR": "home", "PYTHONPATH": "", "TMPDIR": "tmp"}
    code = "from earmark.search.lexicon.trie import build_trie; print(len(build_trie([b'ab']).label))"
    environment = {**os.environ, **{key: str(tmp_path / name) for key, name in names.items()}}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    assert (done.stdout, "set NUMBA_CACHE_DIR" in done.stderr) == ("3\n", True)
    assert not list((tmp_path / "tmp").iterdir())
