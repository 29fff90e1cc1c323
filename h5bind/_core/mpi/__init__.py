"""Ranks, and the files that they share."""
