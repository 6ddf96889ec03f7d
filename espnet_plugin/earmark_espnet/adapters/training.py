"""The ESPnet model that trains an adapter, under espnet3's trainer or `espnet2.bin.asr_train`."""

from pathlib import Path
from typing import Any

import torch
from espnet2.asr.espnet_model import ESPnetASRModel
from espnet2.tasks.asr import ASRTask, model_choices
from espnet2.torch_utils.device_funcs import force_gatherable

from earmark.adapters.files import Adapter
from earmark.adapters.sampling import ListSampler, find_entries
from earmark.phrases.rarity import frequencies, surprisal
from earmark.search.lexicon.vocabulary import Vocabulary
from earmark_espnet.adapters.base import Batch
from earmark_espnet.adapters.frozen import Frozen
from earmark_espnet.whisper.speech2text import MODEL_CONF
from earmark_espnet.whisper.tokenizer import tokenizer_for

REGISTERED_NAME = "earmark_adapter"


class AdapterModel(ESPnetASRModel):
    """A list has `entries_per_utterance` words on average, none less rare than `min_rarity` nats, among `list_size`.

    `start` is an adapter with the same settings, whose weights the training begins with.
    """

    def __init__(
        self,
        *args: Any,
        language: str = "en",
        entries_per_utterance: float = 3,
        list_size: int = 200,
        min_rarity: float = 0.0,
        start: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **{**kwargs, **MODEL_CONF})
        self.encoder.requires_grad_(False)
        if start:
            Adapter(start).load_into(self.decoder.trained())
        self.prompt, self.language = tokenizer_for(self.decoder.name).prompt(language), language
        self.vocabulary, self.min_rarity = Vocabulary.of(self.token_list), min_rarity
        self.samplers = {mode: ListSampler[tuple[int, ...]](entries_per_utterance, list_size) for mode in (True, False)}

    def train(self, mode: bool = True) -> "AdapterModel":
        if not mode:  # every validation draws the same lists
            self.samplers[False] = ListSampler(self.samplers[True].per_utterance, self.samplers[True].size)
        return super().train(mode)

    def forward(self, **tensors: Any) -> tuple[torch.Tensor, dict[str, torch.Tensor], torch.Tensor]:
        encoded, batch = self.inputs(**tensors)
        loss = self.decoder.loss(encoded, batch)
        return force_gatherable((loss, {"loss": loss.detach()}, len(encoded)), loss.device)

    def inputs(
        self,
        speech: torch.Tensor,
        speech_lengths: torch.Tensor,
        text: torch.Tensor,
        text_lengths: torch.Tensor,
        **kept: Any,
    ) -> tuple[torch.Tensor, Batch]:
        """`speech` is (batch, samples), or the (batch, frames, size) output of the encoder.

        The fields of `Frozen` may be given too.
        """
        encoded = speech.float() if speech.dim() == 3 else self.encoder(speech, speech_lengths)[0]
        batch = self.batch([row[:n].tolist() for row, n in zip(text, text_lengths, strict=True)])
        if "rivals" in kept:
            batch = batch._replace(frozen=Frozen(kept["before_last"].float(), kept["final"].float(), kept["rivals"]))
        return encoded, batch

    def batch(self, texts: list[list[int]]) -> Batch:
        room = self.decoder.max_tokens - len(self.prompt)
        sequences = [
            [*self.prompt, *[token for token in tokens if token < self.eos][:room], self.eos] for tokens in texts
        ]
        readings, table = [self.vocabulary.read(sequence) for sequence in sequences], frequencies(self.language)
        spoken = [
            [
                tuple(sequence[first:stop])
                for word, first, stop in zip(reading.words, reading.firsts, reading.stops, strict=True)
                if word.key[0] != "'" and surprisal(word.key, table) >= self.min_rarity
            ]
            for sequence, reading in zip(sequences, readings, strict=True)
        ]
        entries = self.samplers[self.training].sample(spoken) or [(self.sos,)]  # a list is never empty
        found = [find_entries(s, entries, set(r.stops.tolist())) for s, r in zip(sequences, readings, strict=True)]
        return Batch(sequences, len(self.prompt), entries, found)

    def collect_feats(self, speech: torch.Tensor, speech_lengths: torch.Tensor, **_: Any) -> dict[str, torch.Tensor]:
        return {"feats": speech, "feats_lengths": speech_lengths}

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, torch.Tensor]:
        """Checkpoints hold only what is trained."""
        return {f"decoder.{key}": value.detach() for key, value in self.decoder.trained().items()}

    def load_state_dict(self, state_dict: dict[str, torch.Tensor], *args: Any, **kwargs: Any) -> Any:
        return super().load_state_dict({key: state_dict[key] for key in self.state_dict()}, strict=False)


model_choices.classes[REGISTERED_NAME] = AdapterModel


class Task(ASRTask):
    """A process that is spawned for another GPU imports this class, and so registers earmark's."""


def run_asr_train(command_line: list[str]) -> None:
    """`espnet2.bin.asr_train`, after which an adapter's best checkpoint becomes the folder `adapter`."""
    arguments = ASRTask.get_parser().parse_args(command_line)
    Task.main(arguments)
    if arguments.model == REGISTERED_NAME and not arguments.collect_stats and not arguments.dist_rank:
        folder = Path(arguments.output_dir)
        model, _ = ASRTask.build_model_from_file(folder / "config.yaml", folder / "valid.loss.best.pth")
        model.decoder.save(folder / "adapter")
