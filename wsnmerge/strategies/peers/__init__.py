"""Strategies without a sink, whose nodes talk to their neighbours. Importing this registers them."""

from wsnmerge.strategies.peers import gossip

__all__ = ["gossip"]
