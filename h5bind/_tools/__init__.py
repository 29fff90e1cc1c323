"""Whole jobs, built on the public API. Nothing here prints, and nothing is imported until used."""
