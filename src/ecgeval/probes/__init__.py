"""Classifiers and linear read-outs on vectors."""
