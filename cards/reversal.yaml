# yaml-language-server: $schema=audit-card.schema.json
id: reversal  # the decision's folder in the archive
title: Reversed rows as a repair for the reversal curse

# 1. What is being decided, and how the deployed system is used.
decision:
  question: Should causal pretraining also read every row backwards?
  interface: generate
  costly_error: The model knows who wrote a book, and cannot say so when given the book.

# 2. The one prediction that the system needs. The probe is its executable form.
required_conditional:
  predict: an author
  from: the book, in an order that was never trained for that pair
  probe: reversed_recall

# 3. The candidate, and what its loss is claimed to pay for.
incentive_vector:
  objective: causal
  name: causal with reversal
  recipe: reversal

# 4. With the distinctive evidence gone, the lead must shrink to max_gain.
shortcut_control:
  - control: shuffle_word_order
    max_gain: 0.10
    when: training

# 5. The simpler alternative.
matched_rival:
  objective: causal

# 6. The deciding measure: the model writes the name, and it must be exactly right.
measures:
  reversed_recall: {probe: generation, settings: {judge: exact}}

# 7. Keep the rival unless the whole interval of the gain is above min_gain.
stop_rule:
  min_gain: 0.20

lab:
  data: {world: reversal}
  seeds: 5
  updates: 100
  ladder: 2  # also at a quarter of the compute, to see whether the gain depends on size
