"""Compiler passes, one rewrite at a time, and the trace that they all write."""
