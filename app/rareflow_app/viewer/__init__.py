"""One session in depth: its records, packets and images."""
