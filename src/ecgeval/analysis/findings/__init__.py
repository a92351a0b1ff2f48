"""From measurements to findings: one rule for each criterion."""
