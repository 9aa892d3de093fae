"""What a face looks like it is doing. It says nothing certain of what the person feels."""
