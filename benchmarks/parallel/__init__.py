"""The jobs of several ranks, which run_mpi.py runs."""
