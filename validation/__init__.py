"""Recomputes the accuracy figures of docs/analyser.md: `python -m validation --help`."""
