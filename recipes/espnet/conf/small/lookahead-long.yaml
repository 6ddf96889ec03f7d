defaults: [lookahead, _self_]
exp_tag: lookahead-long
trainer: {max_epochs: 12}
