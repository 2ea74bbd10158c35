# yaml-language-server: $schema=audit-card.schema.json
id: reverse-lookup  # the decision's folder in the archive
title: Masked or causal pretraining for reverse look-up

# 1. What is being decided, and how the deployed system is used.
decision:
  question: Should the look-up model be pretrained on masked tokens?
  interface: fill  # generate, encode, fill, rank or reconstruct
  costly_error: A look-up returns the wrong subject.

# 2. The one prediction that the system needs. The probe is its executable form.
required_conditional:
  predict: the subject of a fact
  from: its relation and object
  probe: reverse_cloze

# 3. The candidate, and what its loss is claimed to pay for. Training measures it.
incentive_vector:
  objective: masked
  settings: {mask_rate: 0.25}
  expect:
    target_density: {min: 0.1, max: 0.4}

# 4. With the distinctive evidence gone, the lead must shrink to max_gain.
shortcut_control:
  - control: remove_future_cue
    max_gain: 0.15
    when: probe  # or training, to train again on altered data

# 5. The simpler alternative, trained on the same data with the same model and budget.
matched_rival:
  objective: causal
  readout: native  # or rescore, to let it rank whole completed facts

# 6. Reported, never decisive.
probes: [forward_completion]

# 7. Keep the rival unless the whole interval of the gain is above min_gain.
stop_rule:
  min_gain: 0.10  # in the probe's unit, here accuracy
  confidence: 0.95
  max_cost_ratio: 5
  guardrails:
    - {measure: relation_cloze, max_loss: 0.05}
  burden: A second model family to release and monitor.

lab:
  data: {world: facts}  # or your own table: {facts: facts.csv}
  seeds: 5
