# yaml-language-server: $schema=audit-card.schema.json
id: continued-pretraining  # the decision's folder in the archive
title: Continuing a pretrained decoder as an encoder

# 1. What is being decided, and how the deployed system is used.
decision:
  question: Should our decoder be continued reading both ways, to find similar tickets?
  interface: rank
  costly_error: A ticket is matched with one that belongs to another team.

# 2. The one prediction that the system needs. The probe is its executable form.
required_conditional:
  predict: an earlier ticket of the same team
  from: the ticket's text
  probe: retrieval

# 3. The candidate, and what its loss is claimed to pay for.
incentive_vector:
  objective: masked_next
  expect:
    right_context: {min: 0.5}

# 4. With the distinctive evidence gone, the lead must shrink to max_gain.
shortcut_control:
  - control: shuffle_word_order
    max_gain: 0.02

# 5. The simpler alternative: more next-token training on the same text. The untouched model is the floor of both.
matched_rival:
  objective: causal

# 6. Reported, never decisive.
probes: [span_infill]
measures:
  span_infill: {settings: {items: 50}}
  likelihood: {settings: {items: 100}}

# 7. Keep the rival unless the whole interval of the gain is above min_gain.
stop_rule:
  min_gain: 0.02
  guardrails:  # On your own data, give this measure a test file of general text, to catch forgetting.
    - {measure: likelihood, max_loss: 0.1, against: start}
  burden: A model that no longer writes from left to right.

lab:
  start_from: EleutherAI/pythia-14m  # a Hugging Face name or a folder; needs the extra: pip install '.[checkpoints]'
  data: {world: tickets}  # or your own table: {labelled: tickets.csv}
  seeds: 3
  updates: 40
  batch_size: 16
