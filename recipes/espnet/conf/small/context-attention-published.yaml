defaults: [../small, _self_]
exp_tag: context-attention-published
warm_up: {steps: 800}
model:
  decoder: earmark_context_attention
  decoder_conf:
    phrase_encoder: {d_model: 384, encoder_layers: 1, encoder_attention_heads: 2, encoder_ffn_dim: 256, dropout: 0.0}
    heads: 1
    timestamps: false # decoded as it is trained: timestamps change the inner states that these layers read
optimizer: {lr: 0.0003}
