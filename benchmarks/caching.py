"""Where the benchmarks keep their work. A folder is named for all that made its contents, so none can be stale."""

import ast
import hashlib
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from earmark.io.storage import digest, stamp

ROOT = Path(__file__).parents[1]
CACHE, RESULTS = Path("exp/cache"), Path("exp/bench")
ALL_CODE = ("common", "nemo_plugin", "espnet_plugin", "benchmarks")


def keyed(folder: Path, *inputs: object, code: tuple[str, ...] = ALL_CODE) -> Path:
    """A folder for what some code, with the installed libraries, makes of some inputs."""
    path = folder / digest([code_version(code), libraries(), *inputs])
    path.mkdir(parents=True, exist_ok=True)
    return path


@cache
def code_version(code: tuple[str, ...], root: Path = ROOT) -> str:
    """Of these files and folders of the project, data files included. Comments and layout do not count."""
    paths = [path for name in code for path in (root / name, *sorted((root / name).rglob("*")))]
    total = hashlib.sha256()
    for path in (path for path in paths if path.is_file() and "__pycache__" not in path.parts):
        content = ast.dump(ast.parse(path.read_bytes())).encode() if path.suffix == ".py" else path.read_bytes()
        total.update(path.relative_to(root).as_posix().encode() + b"\0" + content)
    return total.hexdigest()


@cache
def libraries() -> list[str]:
    """Those of the environment. Some imports add bundled ones to the path, which must not change a key."""
    return sorted(f"{each.name}=={each.version}" for each in distributions(path=[sysconfig.get_path("purelib")]))


def stamps(paths: Iterable[Path]) -> list[tuple[Any, ...]]:
    """What changes when one of these files does."""
    return [(str(path), *stamp(path)) for path in sorted(set(paths))]
