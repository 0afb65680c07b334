"""The figures of a report. Each function gives the Drawings that a result calls for, if any."""
