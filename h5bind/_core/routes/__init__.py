"""The ways by which values go between arrays and files, and the choice among them."""
