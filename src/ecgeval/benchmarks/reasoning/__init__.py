"""ECG-Reasoning-Benchmark's step-by-step exam."""
