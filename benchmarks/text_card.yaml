id: speed
title: Training speed on real text
decision: {question: How fast does the lab train?, interface: fill}
required_conditional: {predict: missing words, from: the rest of a passage, probe: span_infill}
incentive_vector: {objective: masked}
matched_rival: {objective: causal}
stop_rule: {min_gain: 0.05}
waive: {shortcut_control: Only the time is read.}
lab: {data: {text: TEXT}, seeds: 1, updates: 200, tune: false, ladder: 1}
