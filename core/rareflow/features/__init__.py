"""What models see of a session: its sequence, and the images and numbers that derive from it."""
