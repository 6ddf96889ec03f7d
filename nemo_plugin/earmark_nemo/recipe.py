"""Trains a config's adapter on a pretrained model. A run that was killed goes on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import lightning.pytorch as lightning
from nemo.utils.exp_manager import exp_manager
from omegaconf import OmegaConf, open_dict

from earmark.corpus.real_speech import write_real_speech
from earmark.integration.discovery import find_backend
from earmark.io.datasets import read_dataset
from earmark_nemo.attaching import attach
from earmark_nemo.backend import open_model
from earmark_nemo.frozen import keep_frozen
from earmark_nemo.training import manifest_paths


def train(config_path: str, overrides: Sequence[str] = ()) -> None:
    """`overrides` are such as `adapter.layers=late`."""
    config: Any = OmegaConf.merge(OmegaConf.load(config_path), OmegaConf.from_dotlist(list(overrides)))
    OmegaConf.resolve(config)
    for part in config.get("real_speech", {}).values():
        write_real_speech(read_dataset(Path(part.source))[slice(*part.rows)], Path(part.manifest))
    for data in (config.model.train_ds, config.model.validation_ds):
        if data.get("use_lhotse") and isinstance(data.manifest_filepath, str):  # its loader takes no commas
            data.manifest_filepath = manifest_paths(data)
    lightning.seed_everything(config.seed)
    trainer = lightning.Trainer(**config.trainer, logger=False, enable_checkpointing=False)
    exp_manager(trainer, config.exp_manager)
    model = open_model(find_backend(config.base_model)[1])
    model.set_trainer(trainer)
    with open_dict(model.cfg):
        model.cfg.biasing, model.cfg.base_model = {config.method.replace("-", "_"): config.adapter}, config.base_model
    attach(model)
    if config.get("cache"):
        keep_frozen(model, Path(config.cache))
    model.setup_training_data(config.model.train_ds)
    model.setup_validation_data(config.model.validation_ds)
    model.setup_optimization(config.model.optim)
    if config.get("warm_up") and not trainer.ckpt_path:
        model.warm_up(config.warm_up)
    trainer.fit(model)
