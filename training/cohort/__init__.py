"""Makes the statistics behind the default score."""
