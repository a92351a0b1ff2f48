"""What the report shows of each benchmark. Each has `leaderboard` and `details`."""
