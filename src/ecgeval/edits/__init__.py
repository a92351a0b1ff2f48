"""An ECG with one quantity changed."""
