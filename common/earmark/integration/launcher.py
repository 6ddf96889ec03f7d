"""Runs the rest of a command line as `python` would, once a plugin has prepared its toolkit."""

import runpy
import sys
from pathlib import Path


def run_as_python(launcher: str) -> None:
    arguments = sys.argv[1:]
    while arguments[:1] == ["-u"]:
        arguments.pop(0)
        sys.stdout.reconfigure(write_through=True)  # type: ignore[union-attr]
    match arguments:
        case ["-m", module, *rest]:
            sys.argv = [module, *rest]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", code, *rest]:
            sys.argv = ["-c", *rest]
            exec(code, {"__name__": "__main__"})
        case [script, *_] if Path(script).exists():
            sys.argv, sys.path[0] = arguments, str(Path(script).resolve().parent)
            runpy.run_path(script, run_name="__main__")
        case [script, *_] if not script.startswith("-"):
            sys.exit(f"{launcher}: {script}: no such file")
        case _:
            sys.exit(f"usage: python -m {launcher} (script.py | -m module | -c code) [arguments]")
