# The design of "The Reversal Curse" (Berglund et al., 2023): train on one file, decide on the reverse prompts, and
# guard the forward ones. write_data.py makes the three files from a table of countries and capitals.
id: reversal-curse
title: Masked or causal pretraining for facts asked in reverse

decision:
  question: Does masked pretraining recall a fact in an order that it was never trained in?
  interface: generate
  costly_error: The model knows a country's capital, and cannot name the country when given the city.

required_conditional:
  predict: a country
  from: its capital, which only ever followed it in training
  probe: reverse

incentive_vector:
  objective: masked
  settings: {mask_rate: uniform}

# With the words of each prompt shuffled, a lead that rests on reading the question should go.
shortcut_control:
  - control: shuffle_word_order
    max_gain: 0.05

matched_rival:
  objective: causal

measures:
  reverse: {probe: generation, settings: {judge: exact}, test: reverse.jsonl}
  forward: {probe: generation, settings: {judge: exact}, test: forward.jsonl}

stop_rule:
  min_gain: 0.10
  guardrails:
    - {measure: forward, max_loss: 0.05}

lab:
  data: {text: train.jsonl}
  seeds: 3
  ladder: 1
  tune: false  # Tuning is judged on training sentences, which say nothing about the reverse order.
