defaults: [lookahead, _self_]
exp_tag: lookahead-k3
model:
  decoder_conf: {steps: 3}
