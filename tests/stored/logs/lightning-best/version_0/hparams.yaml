batch_size: 32
objective: prefix
seed: 0
