"""Questions, scorers and benchmarks."""
