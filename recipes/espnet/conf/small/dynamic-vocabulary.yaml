defaults: [../small, _self_]
exp_tag: dynamic-vocabulary
model:
  decoder: earmark_dynamic_vocabulary
  decoder_conf:
    phrase_encoder: {d_model: 128, encoder_layers: 1, encoder_attention_heads: 2, encoder_ffn_dim: 256}
    first_token: true
    spell_out: true
    spelling: true
    crowded_from: 200
    rescore: 0.6
    bonus: 2.5
optimizer: {lr: 0.003}
