"""The benchmarks of tuning. Run them as `python -m benchmarks.tuning`."""
