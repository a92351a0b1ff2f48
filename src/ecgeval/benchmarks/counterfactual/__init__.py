"""Change one quantity of an ECG and see whether the model notices."""
