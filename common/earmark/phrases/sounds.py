"""Rough pronunciations, one byte a sound, and the cost of hearing one sound for another.

The rules are those of English spelling. Other scripts are transliterated first, so Chinese homophones meet in
their pinyin. The result only has to be good enough to find what a model should then be asked about.
"""

import re
from collections.abc import Sequence

import numpy as np
from anyascii import anyascii

# Applied in order, to words with a space on each side. Capitals are sounds that no later rule touches:
# S as in ship, C in chip, J in jam, T in thin, N in sing, I in feet, U in food, O in law, W in now, R in her.
RULES = """
    ':  _kn:_n  _gn:_n  _pn:_n  _ps:_s  _wr:_r  _x:_z  _gh:_g  _who:_ho  wh:w  rh:r  mb_:m_  mn_:m_  gn_:n_
    tch:C  sch:sk  chr:kr  chl:kl  tion:Sun  sion:Sun  cian:Sun  cious:Sus  tious:Sus  tial:Sul  cial:Sul  ture:CR
    kh:k  ch:C  sh:S  ph:f  th:T  ck:k  que_:k_  gue_:g_  qu:kw  q:k  x:ks
    eigh:ai  igh:i  augh:O  ough:O  gh:g  dge:Je  ge:Je  gy:Jy  j:J  ce:se  ci:si  cy:sy  c:k  ng:N
    ous_:us_  le_:ul_  re_:r_  ed_:d_  es_:s_  eau:o  ee:I  ea:I  ie:I  ei:I  ey_:I_  ay:a  ai:a  ey:a  ae:a
    oo:U  ew:U  eu:U  ue_:U_  ui:U  au:O  aw:O  our:or  ou:W  ow_:o_  ow:W  oa:o  oe:o  oy:oi  y_:I_  i_:I_
    _y:_Y  y:i  Y:y  e_:E_  rr:r  ah:a  oh:o  er:R  ir:R  ur:R  ia:Ia  io:Io  _:
"""
_RULES = [tuple(rule.replace("_", " ").encode().split(b":")) for rule in RULES.split()]
_DOUBLED = re.compile(rb"([^\n])(?=\1)")

VOWELS = "aeiouIUOWRE"
# The cost of one sound for another, where 1 is for two that have nothing in common.
ALIKE = {
    0.75: ["pbtdkgT", "fvTszSCJh", "mnNlrwy", "bpfvwm", "dtnl", "tdCJ", "gkJC", "tsz", VOWELS + "ywlrh"],
    0.45: [VOWELS, "pb", "td", "kg", "fv", "mn", "SCJ", "sS", "Tt", "Td", "Tf", "vw", "vb", "gJ", "kC", "Uw", "Iy"],
    0.25: ["sz", "nN", "Rr", "iI", "eI", "ei", "ae", "oO", "aO", "uU", "oW", "WU", "ao", "au", "ou", "eE"],
}
# The cost of a sound that only one side has. E is a final "e", which is mostly silent.
FAINT = {0.7: "tdlnszgk", 0.5: VOWELS + "hwyr", 0.1: "E"}


def pronounce(keys: Sequence[str]) -> list[bytes]:
    """The sounds of each folded word or phrase."""
    text = " \n ".join(keys)
    sounds = f" {text if text.isascii() else anyascii(text).lower()} ".encode()
    for letters, sound in _RULES:
        sounds = sounds.replace(letters, sound)
    return _DOUBLED.sub(b"", sounds).split(b"\n") if keys else []


def _costs() -> tuple[np.ndarray, np.ndarray]:
    swap, gap = np.ones((128, 128), np.float32), np.ones(128, np.float32)
    for cost, groups in ALIKE.items():
        for group in groups:
            swap[np.ix_(list(group.encode()), list(group.encode()))] = cost
    np.fill_diagonal(swap, 0)
    for cost, group in FAINT.items():
        gap[list(group.encode())] = cost
    return swap, gap


SWAP_COSTS, GAP_COSTS = _costs()
