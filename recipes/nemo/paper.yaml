# BaLEEN with the settings of its paper's section 5. It has not been run.
# The paper does not name ByT5's size, or say how many hard negatives a list gets.
name: baleen-paper
method: baleen # or logit-attention
base_model: nvidia/parakeet-tdt_ctc-110m
corpus: exp/wikipedia # earmark corpus --wikipedia featured good vital --model nvidia/parakeet-tdt_ctc-110m
seed: 0
adapter: {layers: all, text_model: google/byt5-small, text_layer: 7, hard_negatives: 20}
model:
  train_ds: {manifest_filepath: "${corpus}/train.jsonl", sample_rate: 16000, batch_size: 32, shuffle: true, min_duration: 1, max_duration: 20, num_workers: 8}
  validation_ds: {manifest_filepath: "${corpus}/dev.jsonl", sample_rate: 16000, batch_size: 32, shuffle: false, num_workers: 8}
  optim:
    name: adamw
    lr: 5.0e-5
    sched: {name: WarmupAnnealing, warmup_ratio: 0.1}
trainer: {accelerator: auto, devices: 1, max_epochs: 10, max_steps: -1}
exp_manager:
  explicit_log_dir: exp/${name}
  resume_if_exists: true
  resume_ignore_no_checkpoint: true
  checkpoint_callback_params: {monitor: val_kmr, mode: min, save_top_k: 1, save_nemo_on_train_end: false}
