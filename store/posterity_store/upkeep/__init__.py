"""Keeping the stored files as the database says: checking, erasing and cleaning up."""
