"""Is a living person in front of the camera? Knows no person and no database."""
