"""Figures, HTML, PDF and exports: pure functions of results.json."""
