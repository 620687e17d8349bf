"""The queue: who goes next, what a worker may record, and what follows when one is lost."""
