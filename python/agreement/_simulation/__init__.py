"""Monte Carlo studies of estimates and their intervals."""
