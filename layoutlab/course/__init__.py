"""The course: opening a copy of it, and marking its exercises."""
