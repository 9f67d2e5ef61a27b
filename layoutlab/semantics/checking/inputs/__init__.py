"""Launches for two functions to run on: random ones first, and then those that aim at what a rewrite changed."""
