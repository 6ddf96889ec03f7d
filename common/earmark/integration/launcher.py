"""Runs the rest of a command line as `python` would, once a plugin has prepared its toolkit."""

import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.options import Options, parse_setting
from earmark.phrases import PhraseList

USAGE = "usage: python -m {} [--phrases FILE] [--set KEY=VALUE] (script.py | -m module | -c code) [arguments]"


class Launcher:
    """Its own arguments come first: `--phrases` and `--set`, which take the place of a config's values."""

    def __init__(self, name: str) -> None:
        self.name, self.command = name, sys.argv[1:]
        self.files: list[Path] = []
        self.settings: list[str] = []
        self.attachments: list[Any] = []  # that a plugin has made with the list
        while self.command and (flag := self.command[0].partition("="))[0] in ("-u", "--phrases", "--set"):
            self._take(flag[0], flag[2] if flag[1] else None)
        self.options = dict(map(parse_setting, self.settings))
        Options().updated(self.options)
        self.phrases = sum(map(PhraseList.from_file, self.files), PhraseList()) if self.files else None

    @property
    def own_arguments(self) -> list[str]:
        """For another process, which may start in another folder."""
        return [*(f"--phrases={file.absolute()}" for file in self.files), *(f"--set={each}" for each in self.settings)]

    def run(self) -> None:
        match self.command:
            case ["-m", module, *rest]:
                sys.argv = [module, *rest]
                runpy.run_module(module, run_name="__main__", alter_sys=True)
            case ["-c", code, *rest]:
                sys.argv = ["-c", *rest]
                exec(code, {"__name__": "__main__"})
            case [script, *_] if Path(script).exists():
                sys.argv, sys.path[0] = self.command, str(Path(script).resolve().parent)
                runpy.run_path(script, run_name="__main__")
            case [script, *_] if not script.startswith("-"):
                raise EarmarkError(f"{script}: no such file")
            case _:
                sys.exit(USAGE.format(self.name))

    def check_used(self) -> None:
        if self.phrases and not any(attachment.was_used for attachment in self.attachments):
            cause = (
                "decoded with none of the calls that earmark biases"
                if self.attachments
                else "built no model that earmark can bias"
            )
            raise EarmarkError(f"the list was never used, so any transcripts are without it: the script {cause}")

    def _take(self, flag: str, value: str | None) -> None:
        self.command.pop(0)
        if flag == "-u":
            sys.stdout.reconfigure(write_through=True)  # type: ignore[union-attr]
            return
        if value is None and not self.command:
            sys.exit(USAGE.format(self.name))
        value = self.command.pop(0) if value is None else value
        if flag == "--phrases":
            self.files.append(Path(value).expanduser())
        else:
            self.settings.append(value)


@contextmanager
def launching(name: str) -> Iterator[Launcher]:
    """An error of earmark's is one line. A script that ends well without having used its list is one."""
    try:
        launcher = Launcher(name)
        try:
            yield launcher
        except SystemExit as ending:
            if ending.code:
                raise
        launcher.check_used()
    except EarmarkError as error:
        sys.exit(f"earmark: {error}")
