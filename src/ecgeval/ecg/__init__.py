"""The `Ecg` value, lead names, quality checks and file readers."""
