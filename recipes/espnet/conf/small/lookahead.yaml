defaults: [../small, _self_]
exp_tag: lookahead
model:
  decoder: earmark_lookahead
  decoder_conf: {steps: 2}
optimizer: {lr: 0.002}
infer: # the paper's form of the search
  baseline: &form [--beam, 1, --set, reward=flat, --set, refund=false, --set, verify=false]
  adapted: *form
