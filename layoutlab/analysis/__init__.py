"""Questions about a whole kernel or compiler log."""
