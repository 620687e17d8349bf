"""One regression: its family, its design matrix, its exact fit and the surrogate of that."""
