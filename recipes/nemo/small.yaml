# BaLEEN on the small CTC Conformer of `benchmarks/small_models.py`, for two cores.
name: baleen # the folder under exp
method: baleen # or logit-attention
base_model: exp/small/ctc.nemo
corpus: exp/corpus
real_speech: # each source a manifest, a Kaldi data folder, a LibriSpeech folder or a Common Voice .tsv
  train: {source: "${oc.env:DATA}/train.jsonl", rows: [0, 2400, 6], manifest: exp/real-speech/train.jsonl} # from, to, step
  dev: {source: "${oc.env:DATA}/dev.jsonl", rows: [0, null, 5], manifest: exp/real-speech/dev.jsonl}
cache: exp/frozen
seed: 0
warm_up: 500 # steps without audio
adapter:
  layers: all
  text_model: pieces
  size: 256
  latents: 4
  hard_negatives: 100
  word_lists: 0.5
  temperature: 1.3
  crowded_from: 10
model:
  train_ds:
    manifest_filepath: "${corpus}/train.jsonl,${real_speech.train.manifest}"
    sample_rate: 16000
    batch_size: 8
    shuffle: true
    max_duration: 20
    normalize_transcripts: false
  validation_ds:
    manifest_filepath: "${corpus}/dev.jsonl,${real_speech.dev.manifest}"
    sample_rate: 16000
    batch_size: 8
    shuffle: false
    normalize_transcripts: false
  optim:
    name: adamw
    lr: 0.0001
    sched: {name: WarmupAnnealing, warmup_ratio: 0.1}
trainer:
  accelerator: auto
  devices: 1
  max_steps: 1500
  val_check_interval: 250
  check_val_every_n_epoch: null
  num_sanity_val_steps: 0
  gradient_clip_val: 1.0
exp_manager:
  explicit_log_dir: exp/${name}
  resume_if_exists: true
  resume_ignore_no_checkpoint: true
  checkpoint_callback_params: {monitor: val_kmr, mode: min, save_top_k: 1, save_nemo_on_train_end: false}
