"""ECGBench's tasks on pictures of ECGs."""
