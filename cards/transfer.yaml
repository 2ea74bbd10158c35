# yaml-language-server: $schema=audit-card.schema.json
id: transfer  # the decision's folder in the archive
title: Masked or causal pretraining, judged on other tasks

# 1. What is being decided, and how the deployed system is used.
decision:
  question: Should the base model be pretrained on masked tokens?
  interface: encode
  costly_error: Every team that builds on the base model needs more labels.

# 2. The one prediction that the system needs. Here it is the average of three tasks.
required_conditional:
  predict: tags, topics and agreement
  from: a sentence and a few labels
  probe: suite

# 3. The candidate, and what its loss is claimed to pay for.
incentive_vector:
  objective: masked
  expect:
    right_context: {min: 0.5}

# 4. With the distinctive evidence gone, the lead must shrink to max_gain.
shortcut_control:
  - control: shuffle_word_order
    max_gain: 0.02

# 5. The simpler alternative.
matched_rival:
  objective: causal

# 6. Each task has data of its own, which nothing is pretrained on.
measures:
  tags:  # or your own: data: {tagged: train.conllu, test: test.conllu}
    {probe: tagging, data: {world: grammar_tags}, settings: {labels: 10}}
  topics:  # data: {labelled: train.csv, test: test.csv}
    {probe: frozen_probe, data: {world: grammar_topics}, settings: {labels: 24}}
  agreement:  # data: {choices: pairs.jsonl}
    {probe: multiple_choice, data: {world: grammar_pairs}, by: subject}
  suite: {average: [tags, topics, agreement]}

# 7. Keep the rival unless the whole interval of the gain is above min_gain.
stop_rule:
  min_gain: 0.02
  burden: A base model that cannot write.

lab:
  data: {world: grammar}  # or your own corpus: {text: corpus/}
