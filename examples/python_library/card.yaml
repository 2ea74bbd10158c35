# yaml-language-server: $schema=../../cards/audit-card.schema.json
# First run: python examples/python_library/copy_data.py
id: fill-in-middle-on-python
title: Fill-in-the-middle on Python's standard library

decision:
  question: Should our code model add fill-in-the-middle?
  interface: fill
  costly_error: A completion ignores the code below the cursor.

required_conditional:
  predict: a line of code
  from: the lines above it and the lines below it
  probe: middle_likelihood

incentive_vector:
  objective: fill_in_middle
  name: fill-in-the-middle

shortcut_control:
  - control: swap_suffix
    max_gain: 0.01

matched_rival:
  objective: causal

probes: [middle_generation, copying]
measures:
  middle_generation: {settings: {items: 100}}

stop_rule:
  min_gain: 0.02  # bits per character
  guardrails:
    - {measure: likelihood, max_loss: 0.03}  # left to right

lab:
  data: {text: library}
  updates: 600
  batch_size: 32
  seeds: 3
