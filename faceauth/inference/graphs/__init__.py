"""Rewrites of the published graphs. Imported only when the cache lacks one."""
