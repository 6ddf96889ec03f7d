# whisper-tiny.en on all of the training speech, with what is frozen kept on disk.
# Every method has these data, lists and steps, so that they differ only in what they are.
defaults: [base, _self_]
whisper: openai/whisper-tiny.en
data_dir: exp/whisper-windows
prepare:
  train: {cache: true}
  valid: {cache: true, step: 3}
model:
  model_conf: {entries_per_utterance: 16, min_rarity: 9} # as in the paper, 48 of a list's 200 are spoken
dataloader:
  train: {batch_size: 3}
  valid: {batch_size: 3}
scheduler: {warmup_steps: 50}
trainer: {max_epochs: 3, log_every_n_steps: 50}
