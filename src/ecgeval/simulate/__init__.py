"""Synthetic ECGs with known boundaries and measurements."""
