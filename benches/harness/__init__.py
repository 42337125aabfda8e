"""The parts of `compare.py`: inputs, the catalog of workloads, measurement, peers and checks."""
