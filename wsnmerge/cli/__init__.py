"""The command line: arguments, progress and messages. Commands import the API late, so that help is quick."""

from wsnmerge.cli.app import main

__all__ = ["main"]
