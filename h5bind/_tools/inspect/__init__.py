"""Showing what a file holds."""
