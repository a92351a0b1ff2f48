"""What reasoning cases give away to solvers that never see an ECG, and their faults."""
