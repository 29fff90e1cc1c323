"""The first set's jobs on less favourable shapes and data, and gzip's sizes on all kinds."""
