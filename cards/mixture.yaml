# yaml-language-server: $schema=audit-card.schema.json
id: mixture  # the decision's folder in the archive
title: A masked loss beside the next-token loss

# 1. What is being decided, and how the deployed system is used.
decision:
  question: Should a masked loss be added to causal pretraining for reverse look-up?
  interface: fill
  costly_error: Forward completion gets worse.

# 2. The one prediction that the system needs. The probe is its executable form.
required_conditional:
  predict: the subject of a fact
  from: its relation and object
  probe: reverse_cloze

# 3. The candidate, and what its loss is claimed to pay for.
incentive_vector:
  objective: mixture
  settings:
    by: coefficients  # or sampling
    parts:
      - {objective: causal, weight: 1}
      - {objective: masked, weight: 1}

# 4. With the distinctive evidence gone, the lead must shrink to max_gain.
shortcut_control:
  - control: shuffle_relations
    max_gain: 0.15

# 5. The simpler alternative.
matched_rival:
  objective: causal

# 7. Keep the rival unless the whole interval of the gain is above min_gain.
stop_rule:
  min_gain: 0.10
  max_cost_ratio: 2.5
  guardrails:
    - {measure: forward_completion, max_loss: 0.05}

lab:
  data: {world: facts}
  seeds: 3
