"""Frozen encoders under probes, SHAP, maps and separability scores."""
