defaults: [../paper, _self_]
exp_tag: context-attention-paper
model:
  decoder: earmark_context_attention
  decoder_conf: {phrase_encoder: facebook/mbart-large-50}
