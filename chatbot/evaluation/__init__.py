"""The benchmarks that `segue eval` runs."""
