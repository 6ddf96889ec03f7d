"""An espnet3 system that trains an adapter and measures it. Each stage runs alone, and skips what is done."""

import math
from pathlib import Path
from typing import Any

import torch
from espnet3.contract.stages import StageSpec
from espnet3.systems.base.system import BaseSystem
from espnet3.systems.base.training import train
from espnet3.utils.task_utils import get_espnet_model
from omegaconf import OmegaConf

import earmark_espnet.adapters.training  # noqa: F401 (registers the model and the decoders)
from earmark.adapters.files import DESCRIPTION
from earmark.cli.main import main as earmark
from earmark_espnet.recipe.dataset import Collate, Dataset
from earmark_espnet.recipe.prepare import prepare_split, write_test_set
from earmark_espnet.whisper import WhisperTokenizer


class AdapterSystem(BaseSystem):
    stages = tuple(
        StageSpec(name=name, config="training", log_dir="exp_dir") for name in ("prepare", "train", "infer", "measure")
    )

    def prepare(self) -> None:
        config = self.training_config
        folder = Path(config.data_dir)
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "tokens.txt").exists():
            (folder / "tokens.txt").write_text("\n".join([*WhisperTokenizer(config.whisper).token_list, ""]), "utf-8")
        for split in ("train", "valid"):
            prepare_split(
                Path(config.data[split]), folder / split, config.whisper, config.language, **config.prepare[split]
            )
        write_test_set(Path(config.data.test), Path(config.exp_dir, "test.jsonl"))

    def train(self) -> None:
        config = self.training_config
        folder = Path(config.exp_dir)
        for loader in (config.dataloader.train, config.dataloader.valid):
            for key in ("total_shards", "dist_world_size"):  # the template's, which only ESPnet's own iterators take
                loader.pop(key, None)
        if config.warm_up.steps:
            config.model.model_conf.start = str(self._warmed_up(folder / "start"))
        if (folder / "last.ckpt").exists():
            config.fit = {"ckpt_path": str(folder / "last.ckpt")}
        train(config)
        if torch.distributed.is_initialized() and torch.distributed.get_rank():
            raise SystemExit  # the other stages are for one process
        model = self._model()
        (best,) = folder.glob("epoch*_valid.loss.ckpt")
        model.load_state_dict(torch.load(best, "cpu")["state_dict"])
        model.decoder.save(folder / "adapter")

    def infer(self) -> None:
        config, folder = self.training_config, Path(self.training_config.exp_dir)
        shared = [
            "transcribe",
            "--manifest",
            folder / "test.jsonl",
            "--model",
            config.whisper,
            "--language",
            config.language,
        ]
        runs = {"baseline": config.infer.baseline, "adapted": ["--adapter", folder / "adapter", *config.infer.adapted]}
        for name, arguments in runs.items():
            output, made = folder / f"{name}.jsonl", (folder / "adapter/adapter.json").stat().st_mtime
            if not output.exists() or (name == "adapted" and output.stat().st_mtime < made):
                _run(*shared, *arguments, "--output", output)

    def measure(self) -> None:
        folder = Path(self.training_config.exp_dir)
        _run("score", folder / "test.jsonl", folder / "adapted.jsonl", "--baseline", folder / "baseline.jsonl")

    def _model(self) -> Any:
        config = self.training_config
        return get_espnet_model(config.task, OmegaConf.to_container(config.model, resolve=True))

    def _warmed_up(self, folder: Path) -> Path:
        """The adapter that the training starts from."""
        if not (folder / DESCRIPTION).exists():
            config = self.training_config
            torch.manual_seed(config.seed)
            model, windows = self._model(), Dataset(str(Path(config.data_dir, "train")))
            chosen = range(0, len(windows), math.ceil(len(windows) / config.warm_up.windows))
            model.decoder.warm_up(config.warm_up.steps, (model.inputs(**Collate()([windows[i]])[1]) for i in chosen))
            model.decoder.save(folder)
        return folder


def _run(*arguments: Any) -> None:
    if status := earmark([*map(str, arguments)]):
        raise SystemExit(status)
