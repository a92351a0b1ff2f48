"""The public functions. Import them from `ecgeval` itself."""
