"""What the kinds that rest on the model of replication share. It is not a kind."""
