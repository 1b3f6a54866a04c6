"""Icons and the demo captures, found through importlib.resources."""
