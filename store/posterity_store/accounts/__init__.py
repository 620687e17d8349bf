"""Who may sign in: users, their tokens, and the limits on guessing a password."""
