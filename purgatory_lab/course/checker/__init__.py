"""Judges one answer, in a process of its own, and words what went wrong."""
