defaults: [../paper, _self_]
exp_tag: lookahead-paper
model:
  decoder: earmark_lookahead
  decoder_conf: {steps: 2, fine_tune: true}
optimizer: {lr: 0.00001}
infer: # the paper's form of the search
  baseline: &form [--beam, 1, --set, reward=flat, --set, refund=false, --set, verify=false]
  adapted: *form
