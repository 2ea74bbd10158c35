"""Evidence from Hugging Face checkpoints. Only `reader` and `loading` import torch and transformers."""
