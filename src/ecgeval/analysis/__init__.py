"""ECG to waves, beats, measurements, findings and diagnoses."""
