"""From a question to a run in the queue. Start at `submitting`."""
