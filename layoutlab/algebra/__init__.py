"""Layouts as functions, and matmul identities. Knows nothing of GPUs, text or IR."""
