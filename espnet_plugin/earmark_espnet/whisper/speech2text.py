"""ESPnet's `Speech2Text` around a Hugging Face Whisper checkpoint."""

import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import torch
from espnet2.bin.asr_inference import Speech2Text
from espnet2.legacy.nets.batch_beam_search import BatchBeamSearch, BatchHypothesis

from earmark_espnet.whisper.tokenizer import END, START, WhisperTokenizer

REGISTERED_NAME = "earmark_whisper"


class WhisperSpeech2Text(Speech2Text):
    """Runs Whisper in the stock `BatchBeamSearch`. With no `language`, a multilingual model detects it.

    Other keyword arguments are `Speech2Text`'s.
    """

    def __init__(self, model: str, language: str | None = None, beam_size: int = 5, **options: Any) -> None:
        tokenizer = WhisperTokenizer(model)
        self.language = tokenizer.language_code(language) if language else None if tokenizer.languages else "en"
        with tempfile.TemporaryDirectory() as folder:
            tokens, config = Path(folder, "tokens.txt"), Path(folder, "config.yaml")
            tokens.write_text("".join(f"{token}\n" for token in tokenizer.token_list), "utf-8")
            config.write_text(json.dumps(_config(model, tokens), ensure_ascii=False), "utf-8")  # JSON is YAML
            super().__init__(config, beam_size=beam_size, **{"ctc_weight": 0.0, **options})
        self.tokenizer = self.converter = tokenizer
        self.beam_search.register_forward_pre_hook(self._set_prompt, with_kwargs=True)
        self.beam_search.post_process = partial(self._stop_when_decided, self.beam_search)

    def _set_prompt(self, search: BatchBeamSearch, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if self.language:
            search.set_hyp_primer(self.tokenizer.prompt(self.language))
            return
        decoder, languages = self.asr_model.decoder, self.tokenizer.languages
        heard = decoder.listen(args[0] if args else kwargs["x"])
        likeliest = decoder.opening(heard)[:, list(languages.values())].argmax(-1)
        search.set_hyp_primer([self.tokenizer.prompt(list(languages)[i]) for i in likeliest])

    def _stop_when_decided(self, search: BatchBeamSearch, *step: Any) -> BatchHypothesis:
        """Finish an utterance once no running hypothesis leads the ended ones.

        ESPnet's own end detection lets Whisper's losing hypotheses ramble on for hundreds of steps.
        """
        running = type(search).post_process(search, *step)
        if search.normalize_length or search.weights["length_bonus"] > 0 or not len(running):
            return running  # scores can still rise
        ended = step[-1] if step[-1] and isinstance(step[-1][0], list) else [step[-1]]
        leads = running.score.cpu().masked_fill(~running.active_mask(), -torch.inf).view(running.n_utt, -1).amax(1)
        done = running.done_mask().clone()
        for utterance, (hypotheses, lead) in enumerate(zip(ended, leads.tolist(), strict=False)):
            done[utterance] |= sum(float(hypothesis.score) >= lead for hypothesis in hypotheses) >= self.nbest
        return running.replace(done=done)

    def _hyps_to_results(self, nbest_hyps: list[Any]) -> list[Any]:
        """Unlike the stock method, this drops the prompt and keeps token 0, which is "!" and no blank."""
        results = []
        for hypothesis in nbest_hyps[: self.nbest]:
            sequence = hypothesis.yseq.tolist()
            ids = [token for token in sequence[sequence.index(self.asr_model.sos) :] if token < self.asr_model.eos]
            tokens = self.tokenizer.ids2tokens(ids)
            results.append((self.tokenizer.tokens2text(tokens), tokens, ids, hypothesis))
        return results


def _config(model: str, tokens: Path) -> dict[str, Any]:
    """The training config from which ESPnet builds the model."""
    return {
        "token_list": str(tokens),
        "input_size": 1,
        "encoder": REGISTERED_NAME,
        "encoder_conf": {"model": model},
        "decoder": REGISTERED_NAME,
        "decoder_conf": {"model": model},
        "model": "espnet",
        "model_conf": {"ctc_weight": 0.0, "sym_sos": START, "sym_eos": END, "report_cer": False, "report_wer": False},
        "ctc_conf": {},
        "token_type": "hugging_face",
        "bpemodel": model,
        **dict.fromkeys(["specaug", "normalize", "init"]),
    }
