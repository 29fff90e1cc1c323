"""The second set of jobs: what detectors, biologists and packages built on h5py ask of it."""
