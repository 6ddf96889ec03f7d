defaults: [../small, _self_]
exp_tag: context-attention
model:
  decoder: earmark_context_attention
  decoder_conf:
    phrase_encoder: {d_model: 128, encoder_layers: 1, encoder_attention_heads: 2, encoder_ffn_dim: 256}
    pointer: true
    offset_all: 1.0
    offset: 3.0
  model_conf: {min_rarity: 10.5}
