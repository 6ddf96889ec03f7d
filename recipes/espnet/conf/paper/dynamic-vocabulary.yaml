defaults: [../paper, _self_]
exp_tag: dynamic-vocabulary-paper
model:
  decoder: earmark_dynamic_vocabulary
  decoder_conf: {phrase_encoder: facebook/mbart-large-50}
