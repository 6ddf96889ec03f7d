# A stock NeMo CTC Conformer on wav2vec2's last hidden states, for BaLEEN. `make adapter METHOD=baleen` trains it.
sample_rate: 16000
tokenizer: {dir: null, type: bpe}
ctc_reduction: mean_volume
encoder:
  _target_: nemo.collections.asr.modules.ConformerEncoder
  feat_in: 768
  n_layers: 3
  d_model: 192
  n_heads: 4
  ff_expansion_factor: 2
  subsampling: stacking
  subsampling_factor: 4
  conv_kernel_size: 9
  conv_norm_type: layer_norm
  xscaling: false
  dropout: 0.0
  dropout_pre_encoder: 0.0
  dropout_emb: 0.0
  dropout_att: 0.0
decoder: {_target_: nemo.collections.asr.modules.ConvASRDecoder, feat_in: 192, num_classes: -1, vocabulary: []}
