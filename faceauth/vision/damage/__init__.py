"""Ways in which a photo of a face gets spoilt, for finding those that make strangers alike."""
