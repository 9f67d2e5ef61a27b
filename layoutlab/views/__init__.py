"""Figures, widgets and HTML. Draws only; computes nothing."""
