defaults: [../small, _self_]
exp_tag: context-attention-published
model:
  decoder: earmark_context_attention
  decoder_conf:
    phrase_encoder: {d_model: 128, encoder_layers: 1, encoder_attention_heads: 2, encoder_ffn_dim: 256}
optimizer: {lr: 0.001}
trainer: {max_epochs: 2}
