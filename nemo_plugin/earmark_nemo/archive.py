"""The further members of a .nemo file, which NeMo's own `save_to` does not write."""

import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nemo.core.connectors.save_restore_connector import SaveRestoreConnector
from nemo.utils import AppState
from nemo.utils.get_rank import is_global_rank_zero

MEMBER = "earmark_adapter"
ALIGNER = "timestamps_asr_"  # before the names of the config and weights of the CTC model that times Canary's words


def aligner_of(model: Any) -> Any:
    return getattr(model, "timestamps_asr_model", None)


def source_of(model: Any) -> Any:
    """The file or folder that it was restored from, if any."""
    return AppState().get_model_metadata_from_guid(model.model_guid).restoration_path


def add_adapter(path: Path, injection: Any) -> None:
    with tempfile.TemporaryDirectory() as folder, tarfile.open(path, "a") as archive:
        injection.save(Path(folder))
        archive.add(folder, MEMBER)


@contextmanager
def keeping_aligner(path: Path, model: Any) -> Iterator[None]:
    """Adds it to a file that is written in the meantime, which may be the one that its tokenizer is read from."""
    if (aligner := aligner_of(model)) is None or not is_global_rank_zero():
        yield
        return
    connector, origin = SaveRestoreConnector(), AppState().get_model_metadata_from_guid(aligner.model_guid)
    if origin.restoration_path and not Path(origin.restoration_path).exists():  # where Canary's file was unpacked
        origin.restoration_path = source_of(model)
    if origin.restoration_path and Path(origin.restoration_path).is_dir():
        connector.model_extracted_dir = origin.restoration_path
    with tempfile.TemporaryDirectory() as folder:
        connector.save_to(aligner, saved := str(Path(folder, "aligner.nemo")))
        yield
        with tarfile.open(saved) as source, tarfile.open(path, "a") as archive:
            for member in filter(tarfile.TarInfo.isfile, source.getmembers()):
                content, name = source.extractfile(member), Path(member.name).name
                member.name = f"./{ALIGNER}{name}" if name.startswith("model_") else member.name
                archive.addfile(member, content)
