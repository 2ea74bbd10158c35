# Put these public data sets beside this card:
#   sotu/       State of the Union addresses, one text file each (public domain; collected in stdlib-js/datasets-sotu)
#   ud-ewt/     UD English EWT 2.16 (Silveira et al., 2014; CC BY-SA 4.0)
#   banking77/  BANKING77 (Casanueva et al., 2020; CC BY 4.0)
#   blimp/      the first 50 pairs of each paradigm of BLiMP, in pairs.jsonl (Warstadt et al., 2020; CC BY 4.0)
id: sotu-suite
title: Masked or causal pretraining on speeches, judged on three other tasks

decision:
  question: Should a small English base model be pretrained on masked tokens?
  interface: encode
  costly_error: Every task that builds on the base model needs more labels.

required_conditional:
  predict: parts of speech, intents and grammaticality
  from: a sentence and a few labels
  probe: suite

incentive_vector: {objective: masked}
matched_rival: {objective: causal}

shortcut_control:
  - {control: shuffle_word_order, max_gain: 0.02}

measures:
  tags:
    probe: tagging
    data: {tagged: ud-ewt/en_ewt-ud-dev.conllu, test: ud-ewt/en_ewt-ud-test.conllu}
    settings: {labels: 100}
  intents:
    probe: frozen_probe
    data: {labelled: banking77/train.csv, test: banking77/test.csv, columns: {label: category}}
    settings: {labels: 770}
  grammar:
    probe: multiple_choice
    data: {choices: blimp/pairs.jsonl, columns: {correct: sentence_good, wrong: sentence_bad}}
    by: field
  suite: {average: [tags, intents, grammar]}

stop_rule:
  min_gain: 0.02
  burden: A base model that cannot write.

lab:
  data: {text: sotu}
  updates: 600
  batch_size: 32
  seeds: 3
  ladder: 1
