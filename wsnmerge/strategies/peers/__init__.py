"""Strategies without a sink, whose nodes talk to their neighbours."""
