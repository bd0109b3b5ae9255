"""The parts of bench_cost.py: a task, a mock endpoint that plays it, the contestants and the probes."""
