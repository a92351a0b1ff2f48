"""Rebuilds and evaluates the delineator's weights: `python -m training --help`."""
