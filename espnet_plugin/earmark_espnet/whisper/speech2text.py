"""ESPnet's `Speech2Text` around a Hugging Face Whisper checkpoint."""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch
from espnet2.bin.asr_inference import Speech2Text
from espnet2.legacy.nets.batch_beam_search import BatchBeamSearch

from earmark.integration.hooks import require_hooks
from earmark_espnet.whisper.cache import CrossAttentionCache
from earmark_espnet.whisper.checkpoint import END, START
from earmark_espnet.whisper.rules import SEARCH_HOOKS, WhisperRules
from earmark_espnet.whisper.tokenizer import WhisperTokenizer

REGISTERED_NAME = "earmark_whisper"
MODEL_CONF = {"ctc_weight": 0.0, "sym_sos": START, "sym_eos": END, "report_cer": False, "report_wer": False}


class WhisperSpeech2Text(Speech2Text):
    """Runs Whisper in the stock `BatchBeamSearch`, by its authors' rules. With no `language`, it detects one.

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
        require_hooks("espnet", self, *SEARCH_HOOKS)
        self.beam_search.register_forward_pre_hook(self._set_prompt, with_kwargs=True)
        WhisperRules(self.beam_search, self.asr_model.decoder, tokenizer, self.nbest).install()

    def language_log_probs(self, audio: CrossAttentionCache) -> torch.Tensor:
        """(utterances, languages), in the order of `tokenizer.languages`."""
        return self.asr_model.decoder.opening(audio)[:, list(self.tokenizer.languages.values())].log_softmax(-1)

    def likeliest_languages(self, encoded: torch.Tensor) -> list[str]:
        codes, audio = list(self.tokenizer.languages), self.asr_model.decoder.project_once(encoded)
        return [codes[i] for i in self.language_log_probs(audio).argmax(-1)]

    def _set_prompt(self, search: BatchBeamSearch, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if self.language:
            search.set_hyp_primer(self.tokenizer.prompt(self.language))
        else:
            codes = self.likeliest_languages(args[0] if args else kwargs["x"])
            search.set_hyp_primer([self.tokenizer.prompt(code) for code in codes])

    def _hyps_to_results(self, nbest_hyps: list[Any]) -> list[Any]:
        """Unlike the stock method, this drops the prompt and keeps token 0, which is "!" and no blank."""
        results = []
        for hypothesis in nbest_hyps[: self.nbest]:
            sequence = hypothesis.yseq.tolist()
            ids = [token for token in sequence[sequence.index(self.asr_model.sos) :] if token < self.asr_model.eos]
            tokens = self.tokenizer.ids2tokens(ids)
            results.append((self.tokenizer.ids2text(ids), tokens, ids, hypothesis))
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
        "model_conf": MODEL_CONF,
        "ctc_conf": {},
        "token_type": "hugging_face",
        "bpemodel": model,
        **dict.fromkeys(["specaug", "normalize", "init"]),
    }
