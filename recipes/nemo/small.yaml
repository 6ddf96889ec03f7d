# BaLEEN on wav2vec2-base-960h, for two cores.
name: baleen # the folder under exp
method: baleen # or logit-attention
base_model: facebook/wav2vec2-base-960h
corpus: exp/corpus
seed: 0
adapter: {layers: all, text_model: google-t5/t5-small, text_layer: 3, hard_negatives: 20, temperature: 1.5} # the temperature at which the stock model's loss is least
model:
  train_ds: {manifest_filepath: "${corpus}/train.jsonl", sample_rate: 16000, batch_size: 2, shuffle: true, max_duration: 20, normalize_transcripts: false}
  validation_ds: {manifest_filepath: "${corpus}/dev.jsonl", sample_rate: 16000, batch_size: 2, shuffle: false, normalize_transcripts: false}
  optim:
    name: adamw
    lr: 0.001
    sched: {name: WarmupAnnealing, warmup_ratio: 0.1}
trainer:
  accelerator: auto
  devices: 1
  max_steps: 300
  val_check_interval: 300
  check_val_every_n_epoch: null
  num_sanity_val_steps: 0
  gradient_clip_val: 1.0
exp_manager:
  explicit_log_dir: exp/${name}
  resume_if_exists: true
  resume_ignore_no_checkpoint: true
  checkpoint_callback_params: {monitor: val_kmr, mode: min, save_top_k: 1, save_nemo_on_train_end: false}
