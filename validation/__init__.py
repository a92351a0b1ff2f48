"""Recomputes the manual's figures of accuracy and coverage: `python -m validation --help`."""
