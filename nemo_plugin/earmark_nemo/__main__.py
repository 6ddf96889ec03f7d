"""`python -m earmark_nemo script.py ...` stands in for `python`, and puts every model's `biasing` block in effect."""

from typing import Any

from lightning.pytorch.strategies.launchers import subprocess_script

from earmark.integration.launcher import run_as_python
from earmark_nemo.construction import finish_every_model


def _through_launcher(build: Any) -> Any:
    """Lightning starts the script again for each further device, and those processes need the launcher too."""

    def built(*args: Any, **kwargs: Any) -> Any:
        result = build(*args, **kwargs)
        command = result[0] if isinstance(result, tuple) else result
        command[1:1] = ["-m", "earmark_nemo"]
        return result

    return built


for name in ("_basic_subprocess_cmd", "_hydra_subprocess_cmd"):
    setattr(subprocess_script, name, _through_launcher(getattr(subprocess_script, name)))
finish_every_model()
run_as_python("earmark_nemo")
