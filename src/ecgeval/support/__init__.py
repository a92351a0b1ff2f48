"""Errors, files, text and progress. Nothing here knows about ECGs."""
