"""The parts of a report. Each gives the tables and figures that a result calls for, if any."""
