# A stock ESPnet CTC/attention model on wav2vec2's last hidden states. `make small-models` trains it.
token_type: bpe
input_size: null
frontend: huggingface
frontend_conf: {model: facebook/wav2vec2-base-960h}
specaug: null
normalize: null
init: null
encoder: e_branchformer
encoder_conf:
  input_layer: conv1d3
  output_size: 128
  num_blocks: 2
  attention_heads: 4
  cgmlp_linear_units: 384
  cgmlp_conv_kernel: 9
  use_ffn: true
  linear_units: 256
decoder: transformer
decoder_conf: {num_blocks: 2, attention_heads: 4, linear_units: 256}
ctc_conf: {}
model: espnet
model_conf: {ctc_weight: 0.3, lsm_weight: 0.1, report_cer: false, report_wer: false}
