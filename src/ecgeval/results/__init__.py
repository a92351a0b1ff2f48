"""Run folders, scores, intervals and paired comparison."""
