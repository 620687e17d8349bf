"""Studies and their files: who holds them, who may see them, and who has."""
