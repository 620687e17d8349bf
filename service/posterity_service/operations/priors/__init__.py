"""The lab's priors."""
