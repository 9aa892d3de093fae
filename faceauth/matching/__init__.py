"""From faces to vectors, templates and scores."""
