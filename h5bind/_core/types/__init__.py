"""HDF5's types and NumPy's, the conversion of values, and what a conversion loses."""
