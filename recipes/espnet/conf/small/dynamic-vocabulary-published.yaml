defaults: [../small, _self_]
exp_tag: dynamic-vocabulary-published
warm_up: {steps: 400}
model:
  decoder: earmark_dynamic_vocabulary
  decoder_conf:
    phrase_encoder: {d_model: 640, encoder_layers: 1, encoder_attention_heads: 2, encoder_ffn_dim: 128, dropout: 0.0}
    summary_size: 640 # to hold both ends of an entry
# Its steps are in proportion to each weight, and these differ in size a thousandfold.
optimizer: {_target_: torch.optim.Adafactor, lr: 0.004, eps: [null, 0.0001], weight_decay: 0.0}
