# Put train.csv and test.csv of BANKING77 (Casanueva et al., 2020; CC BY 4.0) beside this card.
id: banking77-continued
title: Continuing Pythia-14M on bank queries, reading both ways or left to right

decision:
  question: Should the intent encoder be continued with masked next-token prediction?
  interface: rank
  costly_error: A customer's query goes to the wrong team.

required_conditional:
  predict: an earlier query with the same intent
  from: the text of a query
  probe: retrieval

incentive_vector:
  objective: masked_next
  expect:
    right_context: {min: 0.5}

shortcut_control:
  - control: shuffle_word_order
    max_gain: 0.01

matched_rival:
  objective: causal

probes: [frozen_probe]
measures:
  retrieval: {settings: {items: 2000}}
  frozen_probe: {settings: {label_counts: [77, 308, 1232]}}

stop_rule:
  min_gain: 0.01
  guardrails:
    - {measure: likelihood, max_loss: 0.1, against: start}

lab:
  start_from: EleutherAI/pythia-14m
  data: {labelled: train.csv, test: test.csv, columns: {label: category}}
  seeds: 3
