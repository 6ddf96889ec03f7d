# whisper-tiny.en on a third of the training speech, with the encoder's output kept on disk.
defaults: [base, _self_]
whisper: openai/whisper-tiny.en
data_dir: exp/whisper-windows
prepare:
  train: {cache: true, step: 3}
  valid: {cache: true, step: 10}
model:
  model_conf: {entries_per_utterance: 6} # a window holds several utterances
dataloader:
  train: {batch_size: 2}
  valid: {batch_size: 2}
optimizer: {lr: 0.003}
scheduler: {warmup_steps: 50}
trainer: {max_epochs: 3, log_every_n_steps: 50}
