"""What a strategy needs for alarms: a model at the nodes, or the readings at the sink."""
