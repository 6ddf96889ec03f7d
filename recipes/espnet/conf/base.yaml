# What every config shares. It is merged over ESPnet's egs3 template.
language: en
exp_dir: exp/${exp_tag}
task: espnet2.tasks.asr.ASRTask
seed: 0
data: # each a manifest, a Kaldi data folder, a LibriSpeech folder or a Common Voice .tsv
  train: ${oc.env:DATA}/train.jsonl
  valid: ${oc.env:DATA}/dev.jsonl
  test: ${oc.env:DATA}/test-other.n100.jsonl
prepare: {train: {}, valid: {}}
warm_up: {steps: 0, windows: 700} # steps of the phrase encoder alone, and the windows that are looked at first
infer: # arguments of `earmark transcribe`
  baseline: [--strength, 0]
  adapted: [--strength, 0]
model:
  token_list: ${data_dir}/tokens.txt
  input_size: 1
  normalize: null
  encoder: earmark_whisper
  encoder_conf:
    model: ${whisper}
  decoder_conf:
    model: ${whisper}
    timestamps: true
  model: earmark_adapter
  model_conf:
    language: ${language}
dataset:
  train:
    - data_src: earmark_espnet.recipe.dataset
      data_src_args:
        folder: ${data_dir}/train
  valid:
    - data_src: earmark_espnet.recipe.dataset
      data_src_args:
        folder: ${data_dir}/valid
dataloader:
  collate_fn: {_target_: earmark_espnet.recipe.dataset.Collate}
  train: {iter_factory: null, shuffle: true}
  valid: {iter_factory: null}
optimizer: {_target_: torch.optim.AdamW, weight_decay: 0.01}
best_model_criterion: [[valid/loss, 1, min]]
trainer: {logger: [{_target_: lightning.pytorch.loggers.CSVLogger, save_dir: "${exp_dir}"}], num_sanity_val_steps: 0}
