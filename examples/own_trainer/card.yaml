id: own-trainer
title: Score only the answer, or every token

decision:
  question: Should training score only the tokens that can be predicted?
  interface: fill

required_conditional:
  predict: each symbol of the copy
  from: the row that it copies
  probe: copy_accuracy  # a name in the log that train.py writes

incentive_vector: {objective: answer, name: answer-only}
matched_rival: {objective: all, name: every-token}

shortcut_control:
  - {control: copy_accuracy_without_source, max_gain: 0.02}  # logged too: with nothing to copy, the lead must go

stop_rule:
  min_gain: 0.05
  max_cost_ratio: 2  # in wall time

measures:
  copy_accuracy: {better: higher, unit: "accuracy, 0 to 1", same_targets: true}

trainer:
  command: [python, train.py, "--loss={objective}", "--lr={learning_rate}", "--seed={seed}", "--out={out}"]
  sources: [train.py]
  tune: {learning_rate: [0.01, 0.03, 0.1]}
  timeout: 10m
  # To see whether the result holds across sizes, add "--width={width}" to the command, and:
  # ladder: [{size: 15K, width: 32}, {size: 45K, width: 64}]
