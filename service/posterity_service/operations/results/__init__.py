"""What one run has found, to read or to take away."""
