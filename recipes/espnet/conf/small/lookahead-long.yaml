# Whether longer training helps the gate. The validation loss rises after the second epoch, so "max" keeps the last.
defaults: [lookahead, _self_]
exp_tag: lookahead-long
trainer: {max_epochs: 12}
best_model_criterion: [[valid/loss, 1, max]]
