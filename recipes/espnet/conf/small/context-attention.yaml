defaults: [../small, _self_]
exp_tag: context-attention
model:
  decoder: earmark_context_attention
  decoder_conf:
    phrase_encoder: {d_model: 128, encoder_layers: 1, encoder_attention_heads: 2, encoder_ffn_dim: 256}
    pointer: true
    spelling: true
    crowded_from: 200
    rescore: 0.4
    offset_all: 0.0
    offset: 3.0
optimizer: {lr: 0.006}
