"""A project on disk: its captures, sessions, labels, splits and results."""
