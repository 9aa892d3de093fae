"""Baselines from before deep learning. They run only when an admin names them."""
