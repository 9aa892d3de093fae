"""Teaches a small network to find five points where the face mesh would."""
