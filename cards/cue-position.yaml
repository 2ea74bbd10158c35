# yaml-language-server: $schema=audit-card.schema.json
id: cue-position  # the decision's folder in the archive
title: Masked or causal pretraining, by the side of the deciding cue

# 1. What is being decided, and how the deployed system is used.
decision:
  question: Does masked pretraining lead only when the deciding cue follows the target?
  interface: fill
  costly_error: The cue is there and goes unused.

# 2. The one prediction that the system needs. The probe is its executable form.
required_conditional:
  predict: a hidden bit
  from: a cue to its right
  probe: target_bits

# 3. The candidate, and what its loss is claimed to pay for.
incentive_vector:
  objective: masked

# 4. With the distinctive evidence gone, the lead must shrink to max_gain.
shortcut_control:
  - control: move_cue  # the drop in gain is the interaction of objective and side
    max_gain: 0.05
    when: training

# 5. The simpler alternative.
matched_rival:
  objective: causal

# 7. Keep the rival unless the whole interval of the gain is above min_gain.
stop_rule:
  min_gain: 0.30  # bits

lab:
  data:
    world: cue_position
    settings: {side: right}
  seeds: 3
  updates: 150
