"""From pixels to faces. Knows no person and no database."""
