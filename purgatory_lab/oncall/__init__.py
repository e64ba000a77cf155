"""Reads a real broker's metrics, and says what they mean."""
