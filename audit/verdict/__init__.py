"""Intervals and gates: pure functions of a card and its evidence."""
