"""`python -m earmark_nemo script.py ...` stands in for `python`, and gives the models that a script builds a list."""

import argparse
import sys
from typing import Any

from earmark.integration.launcher import Launcher, launching


def _through_launcher(build: Any, launcher: Launcher) -> Any:
    """Lightning starts the script again for each further device, and those processes need the launcher too."""

    def built(*args: Any, **kwargs: Any) -> Any:
        result = build(*args, **kwargs)
        command = result[0] if isinstance(result, tuple) else result
        command[1:1] = ["-m", launcher.name, *launcher.own_arguments]
        return result

    return built


def _let_hydra_start() -> None:
    """NeMo holds Hydra at 1.3.2. One of its help texts is no string, which argparse refuses from Python 3.14 on."""
    parser: Any = argparse.ArgumentParser
    check = parser._check_help
    parser._check_help = lambda self, action: check(self, action) if isinstance(action.help, str) else None


if sys.version_info >= (3, 14):
    _let_hydra_start()

with launching("earmark_nemo") as launcher:
    from lightning.pytorch.strategies.launchers import subprocess_script

    from earmark_nemo.construction import finish_every_model

    for name in ("_basic_subprocess_cmd", "_hydra_subprocess_cmd"):
        setattr(subprocess_script, name, _through_launcher(getattr(subprocess_script, name), launcher))
    finish_every_model(launcher)
    launcher.run()
