"""Contractions and matrix expressions in index notation, and proofs that two of them are equal."""
