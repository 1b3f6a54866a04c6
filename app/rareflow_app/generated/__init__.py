"""Generation as it runs, and the samples that it made."""
