"""The audit card: its schema, and reading it with line numbers."""
