"""The laboratory. Only `net/` imports torch; objectives, probes and controls work on NumPy arrays."""
