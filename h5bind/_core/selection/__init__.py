"""Indices as plain data."""
