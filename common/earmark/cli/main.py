"""Parses the command line, and turns every expected failure into one line."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib.metadata import version

from earmark.cli import compare, corpus, explain, export, phrases, score, serve, shortlist, transcribe, tune
from earmark.cli.messages import tell
from earmark.errors import EarmarkError
from earmark.integration.quiet import quiet

# Each module has `add_arguments` and `run`. It imports what is slow inside `run`, so that --help is not.
COMMANDS = [transcribe, serve, score, phrases, explain, tune, shortlist, compare, corpus, export]


def main(command_line: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("earmark", description="Make a speech recognizer get your names and terms right.")
    parser.add_argument("--version", action="version", version=version("earmark"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in COMMANDS:
        summary = str(module.__doc__).splitlines()[0]
        command = commands.add_parser(module.__name__.rpartition(".")[2], help=summary, description=summary)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    arguments = parser.parse_args(command_line)
    if isinstance(sys.stdout, io.TextIOWrapper):  # whatever the locale, as files are written
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments.stdout = sys.stdout  # the toolkits print there too, and are kept out of it
    try:
        with redirect_stdout(sys.stderr), warnings.catch_warnings(), quiet(not getattr(arguments, "verbose", False)):
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            return arguments.run(arguments) or 0
    except EarmarkError as error:
        tell(str(error))
    except BrokenPipeError:  # the reader of a pipe has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        tell(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return 130
    return 1
