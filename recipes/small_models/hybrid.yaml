# A stock NeMo hybrid transducer/CTC Conformer on wav2vec2's last hidden states. `make small-models` trains it.
sample_rate: 16000
model_defaults: {enc_hidden: 144, pred_hidden: 128, joint_hidden: 128}
tokenizer: {dir: null, type: bpe}
encoder:
  _target_: nemo.collections.asr.modules.ConformerEncoder
  feat_in: 768
  n_layers: 3
  d_model: 144
  n_heads: 4
  ff_expansion_factor: 2
  subsampling: stacking
  subsampling_factor: 3
  conv_kernel_size: 9
  conv_norm_type: layer_norm
  xscaling: false
  dropout_att: 0.0
decoder:
  _target_: nemo.collections.asr.modules.RNNTDecoder
  prednet: {pred_hidden: 128, pred_rnn_layers: 1, dropout: 0.3}
joint:
  _target_: nemo.collections.asr.modules.RNNTJoint
  jointnet: {joint_hidden: 128, activation: relu, dropout: 0.0}
decoding: {strategy: greedy_batch, greedy: {max_symbols: 10}, beam: {beam_size: 4}}
aux_ctc:
  ctc_loss_weight: 0.3
  decoder: {_target_: nemo.collections.asr.modules.ConvASRDecoder, feat_in: 144, num_classes: -1, vocabulary: []}
  decoding: {strategy: greedy_batch}
