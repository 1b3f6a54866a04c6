"""The window. It shows what workflows return, and holds no statistics and no SQL."""
