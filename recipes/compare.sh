#!/usr/bin/env bash
# Table I of "How to Recognize New Words" (arXiv 2608.05759) on whisper-tiny.en, after `make adapter` for each method.
# recipes/compare.sh MANIFEST [more arguments of `earmark compare`]
set -euo pipefail
whisper="--model openai/whisper-tiny.en"
alone="$whisper --strength 0"
earmark compare --output exp/compare --manifest "$@" \
    --system "search: $whisper" \
    --system "context attention (A): $alone --adapter exp/context-attention/adapter" \
    --system "dynamic vocabulary (B): $alone --adapter exp/dynamic-vocabulary/adapter" \
    --system "look-ahead: $whisper --adapter exp/lookahead/adapter --beam 1 --set reward=flat --set refund=false --set verify=false" \
    --system "prompt: $alone --set prompt=true" \
    --system "shortlist and prompt: $alone --set prompt=true --shortlist-model facebook/wav2vec2-base-960h"
