# whisper-large-v2 on Common Voice, with DATA as its folder for one language. It has not been run.
# The papers give the batch size and the lists; the optimizer's settings are earmark's.
defaults: [base, _self_]
whisper: openai/whisper-large-v2
data_dir: exp/common-voice
num_device: 4
num_nodes: 1
data:
  train: ${oc.env:DATA}/train.tsv
  valid: ${oc.env:DATA}/dev.tsv
  test: ${oc.env:DATA}/test.tsv
model:
  decoder_conf: {timestamps: false} # decoded as it is trained
  model_conf: {entries_per_utterance: 3, list_size: 200}
dataloader:
  train: {batch_size: 16, num_workers: 4}
  valid: {batch_size: 16, num_workers: 4}
optimizer: {lr: 0.0001}
scheduler: {warmup_steps: 4000}
trainer: {max_epochs: 5, precision: bf16-mixed, strategy: ddp_find_unused_parameters_true}
