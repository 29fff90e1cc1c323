"""What the public classes do, as functions of identifiers."""
