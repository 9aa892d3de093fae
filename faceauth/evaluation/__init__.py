"""Measures a matcher on photos that the user supplies. It stores nothing."""

from faceauth.inference.cpus import bound_blas_threads

bound_blas_threads()
