"""From faces to vectors, templates and scores."""

from faceauth.inference.cpus import bound_blas_threads

bound_blas_threads()
