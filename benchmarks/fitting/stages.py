"""What the judge is made of, and the order in which its parts are fitted."""

from collections.abc import Mapping

import numpy as np

from benchmarks.fitting.pool import WHOLE, Pool, joined
from benchmarks.fitting.training import fit_network, fit_screen
from earmark.search.correction import judge
from earmark.search.correction.recording import Context
from earmark.search.correction.selection import MIN_PROSPECT

_OF_TEXT = """constant share replaced_rarity length replaced_length rarity commonness anchors extra_words distance
    doubt sureness draft_doubt"""
SCREENS = {"ctc": f"{_OF_TEXT} root_loss joined".split(), "decoder": _OF_TEXT.split()}
ALONE = f"""{_OF_TEXT} letter_distance same_letters shared_start shared_end gained_letters lost_letters added_words
    replaced_commonest replaced_rarest replaced_unseen unseen neighbor_rarity capital replaces_listed odd_draft derived
    plural verb_ending loss_regret distance_regret
    root_loss joined rivals_sought rival_lead rival_commonness decoder transducer""".split()
IN_RECORDING = ["constant", "share", *Context._fields]  # more let it learn the few dev talks by heart
HIDDEN_ALONE, HIDDEN_IN_RECORDING, DECAY_ALONE, DECAY_IN_RECORDING = 32, 10, 3e-4, 3e-4
# Recordings of that many utterances are made of those that share a list, and count this much.
LENGTHS = {1: 1.0, 4: 0.3, 16: 0.3, WHOLE: 0.6}

Pools = Mapping[tuple[str, str, str], Pool]  # by model, corpus and kind of list


def fit_judge(pools: Pools) -> judge.Judge:
    screens = _fit_screens(pools)
    table = joined([pool.table(pool.is_open) for pool in pools.values()], ALONE)
    alone = fit_network(table, ALONE, HIDDEN_ALONE, DECAY_ALONE)
    return judge.Judge(screens, alone, _fit_in_recording(pools, alone))


def _fit_screens(pools: Pools) -> dict[str, dict[str, float]]:
    """Also closes the pools' candidates that the new screens would."""
    screens = {}
    for kind, names in SCREENS.items():
        own = [pool for pool in pools.values() if ("joined" in pool.features) == (kind == "ctc")]
        screens[kind] = fit_screen(joined([pool.table(~pool.is_drafted) for pool in own], names), names)
        for pool in own:
            pool.is_open = pool.is_drafted | (judge.prospects(pool.features, screens[kind]) > MIN_PROSPECT)
    return screens


def _fit_in_recording(pools: Pools, alone: judge.Network) -> judge.Network:
    parts = []
    for pool in pools.values():
        logits = alone(pool.features, np.arange(len(pool.outcomes)))
        for length, share in LENGTHS.items() if pool.has_recordings else [(1, 1.0)]:
            parts.append(pool.table_in_recordings(logits, length, share))
    tables, earlier = zip(*parts, strict=True)
    table = joined(tables, IN_RECORDING)
    return fit_network(table, IN_RECORDING, HIDDEN_IN_RECORDING, DECAY_IN_RECORDING, np.concatenate(earlier))
