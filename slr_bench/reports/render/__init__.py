"""The leaderboard in each of its formats."""
