"""Recording a run for its replay. `results/replay.py` gives the form of what is recorded."""
