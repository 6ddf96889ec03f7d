"""Trains BaLEEN in NeMo's own trainer, with its data loaders and its experiment manager."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from earmark.adapters.piece_bias import start_as_piece_bias
from earmark.adapters.sampling import some_words, with_negatives
from earmark.adapters.text_models import PIECES
from earmark.errors import EarmarkError
from earmark.evaluation.metrics import Tally, tally
from earmark.io.manifest import Row, read_manifest
from earmark_nemo.injection import layers_of
from earmark_nemo.model import SUBMODULE, BiasedModel


class TrainingModel(BiasedModel):
    """Only the adapter learns, by the CTC loss. The best by validation KMR is kept in the run's `adapter` folder."""

    def begin_training(self) -> None:
        self.learned_before = [parameter for parameter in self.parameters() if parameter.requires_grad]
        self.requires_grad_(False)
        self.stock_step = vars(self).pop("training_step")  # NeMo puts a wrapped one on each model
        self.injection.module.register_buffer("best_kmr", torch.tensor(torch.inf))
        self.add_module(SUBMODULE, self.injection.module)
        self.tallies, self.rows = list[Tally](), dict[Any, Any]()

    def end_training(self) -> None:
        delattr(self, SUBMODULE)
        vars(self)["training_step"] = vars(self).pop("stock_step")
        for parameter in vars(self).pop("learned_before"):
            parameter.requires_grad_(True)

    def warm_up(self, steps: int) -> None:
        """Start as a bias toward the list's pieces. The training texts tell which pieces are common."""
        injection, last = self.injection, len(layers_of(self.encoder)) - 1
        if (
            injection.method != "baleen"
            or injection.settings.text_model != PIECES
            or last not in injection.module.layers
        ):
            raise EarmarkError(f"a warm-up is for BaLEEN on the last layer, with text_model: {PIECES}. Set warm_up=0")
        words = (word for row in _manifest_rows(self.cfg.train_ds) for word in row.string("text").split())
        spoken = Counter(piece for word in words for piece in injection.speller.pieces_of(word))
        start_as_piece_bias(injection.module, injection.weight[..., 0], spoken, steps)

    def train(self, mode: bool = True) -> Any:
        """The backbone stays in evaluation mode, so that its batch-norm statistics stay as they are."""
        self.stock.train(False)
        self.training = mode
        self.injection.module.train(mode)
        return self

    def train_dataloader(self) -> Any:
        return _naming_rows(self.stock.train_dataloader())

    def val_dataloader(self) -> Any:
        loaders = self.stock.val_dataloader()
        return [*map(_naming_rows, loaders)] if isinstance(loaders, list) else _naming_rows(loaders)

    def training_step(self, batch: Any, number: int) -> dict[str, torch.Tensor]:
        self.train()  # `transcribe` wakes the encoder up
        rows = self._rows(batch[4], self._train_dl, self.cfg.train_ds)
        draw, settings = random.Random(f"{self.global_step} {self.global_rank}"), self.injection.settings
        keywords = [
            some_words(text, draw) if draw.random() < settings.word_lists else row["keywords"]
            for row, text in zip(rows, self._texts(batch), strict=True)
        ]
        negatives = [row.get("hard_negatives") or [] for row in rows]
        lists = with_negatives(keywords, negatives, settings.hard_negatives, draw)
        loss = self._forward(batch, lists)[0]
        self.injection.lessons += 1
        self.log("train_loss", loss, prog_bar=True, batch_size=len(lists))
        self.log("global_step", float(self.global_step))
        return {"loss": loss}

    def validation_step(self, batch: Any, number: int, dataloader_idx: int = 0) -> None:
        loaders = self._validation_dl if isinstance(self._validation_dl, list) else [self._validation_dl]
        lists = [row["keywords"] for row in self._rows(batch[4], loaders[dataloader_idx], self.cfg.validation_ds)]
        loss, log_probs, frames = self._forward(batch, lists)
        heard = self._ctc_decoding.stock.ctc_decoder_predictions_tensor(log_probs, frames)
        self.tallies += map(tally, self._texts(batch), (result.text for result in heard), lists)
        self.log("val_loss", loss, batch_size=len(lists), sync_dist=True, add_dataloader_idx=False)

    def on_validation_epoch_end(self, *args: Any, **kwargs: Any) -> None:
        total, module = Tally.sum(self.tallies), self.injection.module
        self.tallies.clear()
        counts = torch.tensor([total.misses, total.keywords, total.errors, total.words], device=self.device).float()
        misses, keywords, errors, words = self.trainer.strategy.reduce(counts, reduce_op="sum")
        kmr = misses / keywords.clamp(min=1)
        self.log_dict(
            {"val_kmr": kmr, "val_wer": errors / words.clamp(min=1), "global_step": float(self.global_step)},
            prog_bar=True,
        )
        folder = Path(self.trainer.log_dir or self.trainer.default_root_dir, "adapter")  # every process must ask
        if kmr <= module.best_kmr and not self.trainer.sanity_checking:
            module.best_kmr.fill_(kmr)
            if self.trainer.is_global_zero:
                self.injection.save(folder)

    @property
    def _ctc_decoding(self) -> Any:
        return getattr(self, "ctc_decoding", self.decoding)

    def _texts(self, batch: Any) -> list[str]:
        pairs = zip(batch[2].tolist(), batch[3].tolist(), strict=True)
        return [self._ctc_decoding.decode_ids_to_str(tokens[:length]) for tokens, length in pairs]

    def _forward(self, batch: Any, lists: list[list[str]]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        self.injection.given = self.injection.module(lists), [True] * len(lists)
        try:
            output, frames, *_ = self.forward(input_signal=batch[0], input_signal_length=batch[1])
            log_probs = self.ctc_decoder(encoder_output=output) if hasattr(self, "ctc_decoder") else output
        finally:
            self.injection.given = None
        softened = (log_probs.float() / self.injection.settings.temperature).log_softmax(-1)
        losses = [_ctc_losses(softened, frames, *target) for target in self._targets(*batch[2:4])]
        return torch.stack(losses).amin(0).nan_to_num(posinf=0).mean(), log_probs, frames

    def _targets(self, tokens: torch.Tensor, lengths: torch.Tensor) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Also with a space at the end, as fairseq's models write. To unlearn that one would lose others too."""
        yield tokens, lengths
        if " " in (labels := list(self.injection.head.vocabulary)):
            yield functional.pad(tokens, (0, 1)).scatter(1, lengths[:, None].long(), labels.index(" ")), lengths + 1

    def _rows(self, names: Any, loader: Any, config: Any) -> list[dict[str, Any]]:
        """The manifest's fields for each utterance: Lhotse's cuts have them, and other loaders give an index."""
        if not torch.is_tensor(names):
            rows = [cut.custom or {} for cut in names]
        else:
            if id(loader) not in self.rows:
                self.rows[id(loader)] = {
                    _key(row.audio(), row.fields.get("offset")): row.fields for row in _manifest_rows(config)
                }
            samples = (loader.dataset.get_manifest_sample(index) for index in names.tolist())
            rows = [self.rows[id(loader)].get(_key(Path(sample.audio_file), sample.offset), {}) for sample in samples]
        if not all("keywords" in row for row in rows):
            raise EarmarkError('every row of a training manifest needs "keywords", as `earmark corpus` writes them')
        return rows


def _ctc_losses(
    log_probs: torch.Tensor, frames: torch.Tensor, tokens: torch.Tensor, lengths: torch.Tensor
) -> torch.Tensor:
    """Of each utterance. One with too few frames for its tokens has an infinite loss, and no gradient."""
    by_frame, blank = log_probs.transpose(0, 1), log_probs.shape[-1] - 1
    losses = functional.ctc_loss(by_frame, tokens.long(), frames.long(), lengths.long(), blank, "none", True)
    is_repeat = (tokens[:, 1:] == tokens[:, :-1]) & (torch.arange(1, tokens.shape[1]).to(tokens) < lengths[:, None])
    return losses.masked_fill(lengths + is_repeat.sum(1) > frames, torch.inf)


def manifest_paths(config: Any) -> list[str]:
    paths = config.manifest_filepath
    return paths.split(",") if isinstance(paths, str) else list(paths)


def _manifest_rows(config: Any) -> Iterator[Row]:
    for path in manifest_paths(config):
        yield from read_manifest(Path(path))


def _key(audio: Path, offset: float | None) -> tuple[Path, float]:
    return audio.resolve(), offset or 0


def _naming_rows(loader: Any) -> Any:
    """Make a loader say which rows a batch holds."""
    dataset = getattr(loader, "dataset", None)
    dataset = getattr(dataset, "dataset", dataset)  # inside Lhotse's wrapper for shards
    if hasattr(dataset, "return_cuts"):
        dataset.return_cuts = True  # type: ignore[union-attr]
    elif hasattr(dataset, "get_manifest_sample"):
        dataset.return_sample_id = True  # type: ignore[union-attr]
    elif loader:
        raise EarmarkError("this kind of dataset does not tell its rows' keywords: set use_lhotse: true")
    return loader
