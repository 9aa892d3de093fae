"""What `FaceAuth` does, one concern a file."""
