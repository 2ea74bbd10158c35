# yaml-language-server: $schema=audit-card.schema.json
# The negative control of future-clue: the later cue adds nothing, so this card should not pass.
id: future-clue-repeated  # the decision's folder in the archive
title: Masked or causal pretraining when a later cue only repeats

# 1. What is being decided, and how the deployed system is used.
decision:
  question: Does seeing both sides of a hidden bit lower its cost?
  interface: fill
  costly_error: The hidden bit is guessed with misplaced confidence.

# 2. The one prediction that the system needs. The probe is its executable form.
required_conditional:
  predict: a hidden bit
  from: the cues before and after it
  probe: target_bits

# 3. The candidate, and what its loss is claimed to pay for.
incentive_vector:
  objective: masked
  expect:
    conditional_coverage: {min: 0.25}

# 4. With the distinctive evidence gone, the lead must shrink to max_gain.
shortcut_control:
  - control: repeat_past_cue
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
    world: future_clue
    settings: {future: repeated}
  seeds: 3
  updates: 150
  ladder: 2
