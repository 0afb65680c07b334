"""The parts of a report for someone who will build the network: demands, map, lives and assumptions."""
