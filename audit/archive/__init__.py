"""Runs, registrations and decisions, kept so that a later change shows."""
