"""Measurements from the lab, from checkpoints and from result files, all in one form."""
