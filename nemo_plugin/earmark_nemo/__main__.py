"""`python -m earmark_nemo script.py ...` stands in for `python`, and gives the models that a script builds a list."""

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


with launching("earmark_nemo") as launcher:
    from lightning.pytorch.strategies.launchers import subprocess_script

    from earmark_nemo.construction import finish_every_model

    for name in ("_basic_subprocess_cmd", "_hydra_subprocess_cmd"):
        setattr(subprocess_script, name, _through_launcher(getattr(subprocess_script, name), launcher))
    finish_every_model(launcher)
    launcher.run()
