"""Every table of docs/benchmarks.md, with the function of the data folder that measures it."""

import pkgutil
from pathlib import Path

from earmark.integration.quiet import quiet

GROUPS = {
    "public": {
        "wav2vec2": "accuracy:wav2vec2_table",
        "whisper": "accuracy:whisper_table",
        "large-lists": "accuracy:large_lists_table",
        "near-misses": "harm:near_misses_table",
        "shortlist": "shortlist:table",
        "terms": "terms:table",
        "joined": "long:table",
        "compiling": "speed:compiling_table",
        "interfaces": "speed:interfaces_table",
        "whisper-speed": "speed:whisper_table",
        "server": "server:table",
    },
    "talks": {
        "talks-drafts": "talks:drafts_table",
        "talks-glossary": "talks:glossary_table",
        "talks-other-fields": "talks:other_fields_table",
        "talks-peers": "harm:talks_table",
    },
    "small-models": {"small-hybrid": "accuracy:hybrid_table"},
    "adapters": {
        "adapters-librispeech": "adapters.whisper:librispeech_table",
        "adapters-talks": "adapters.whisper:talks_table",
        "lookahead": "adapters.whisper:lookahead_table",
        "gate": "adapters.gate:table",
        "baleen": "adapters.baleen:table",
    },
}
TABLES = {name: function for group in GROUPS.values() for name, function in group.items()}


def measure(name: str, data: Path) -> str:
    with quiet():
        return pkgutil.resolve_name(f"benchmarks.{TABLES[name]}")(data)
