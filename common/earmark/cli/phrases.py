"""Show how a list was read: each phrase, its spoken forms and its reward."""

import argparse
import json
from pathlib import Path
from typing import Any

from earmark.cli.arguments import add_model, add_phrase_format, load_model
from earmark.cli.messages import tell
from earmark.phrases import PhraseList


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--json", action="store_true")
    add_phrase_format(parser)
    add_model(parser, required=False)


def run(arguments: argparse.Namespace) -> None:
    from earmark.search.fusion.potentials import phrase_rewards
    from earmark.search.lexicon.index import Index

    phrases = PhraseList.from_file(arguments.file, arguments.phrase_format)
    attachment = load_model(arguments).backend.attachment if arguments.model else None
    index = Index.of(phrases, (attachment.options.language if attachment else arguments.language) or "en").complete
    rewards = phrase_rewards(index) * (1.0 if arguments.strength is None else arguments.strength)
    entries: list[dict[str, Any]] = [
        {**phrase.to_dict(), "spoken_forms": [], "reward": round(reward, 2)}
        for phrase, reward in zip(phrases, rewards.tolist(), strict=True)
    ]
    for form, owner in list(zip(index.forms, index.owners.tolist(), strict=True))[len(phrases) :]:
        entries[owner]["spoken_forms"] += [] if form in entries[owner]["sounds_like"] else [form]
    if attachment:
        lost = set(index.unspellable(attachment.vocabulary))
        entries = [{**entry, "spellable": entry["phrase"] not in lost} for entry in entries]
        if lost:
            tell(f"{arguments.model} cannot spell {len(lost)} of {len(entries)} phrases: give them a sounds_like")
    print(json.dumps(entries, ensure_ascii=False) if arguments.json else _table(entries), file=arguments.stdout)


def _table(entries: list[dict[str, Any]]) -> str:
    width = min(max([len("phrase"), *(len(entry["phrase"]) for entry in entries)]), 40)
    lines = [f"{'phrase':<{width}}  weight  reward  also heard as"]
    for entry in entries:
        heard_as = [*(f"{words} (always)" for words in entry.get("replaces", ())), *entry["sounds_like"]]
        forms = " | ".join(heard_as + entry["spoken_forms"]) if entry.get("spellable", True) else "CANNOT BE SPELLED"
        lines.append(f"{entry['phrase']:<{width}}  {entry['weight']:6g}  {entry['reward']:6.1f}  {forms}".rstrip())
    return "\n".join(lines)
