"""The indexes by which history is searched: by a name in a result, or by a value of a run."""
