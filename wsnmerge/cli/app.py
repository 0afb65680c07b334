"""The list of commands, and how their failures end."""

import atexit
import gc
import logging
import os
import sys
from functools import cache
from typing import Annotated

from typer import Exit, Option, Typer

from wsnmerge import __version__
from wsnmerge.cli import files, scenarios
from wsnmerge.cli.terminal import Messages, say, show
from wsnmerge.errors import InputError

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(scenarios.run, scenarios.sweep, scenarios.decay, scenarios.learning_curves, scenarios.report),
    *(files.merge, files.inspect, files.tidy, files.export, files.init, scenarios.check, scenarios.plan),
    files.paper,
):
    app.command()(command)
app.command("list")(scenarios.list_choices)
app.command()(scenarios.schema)


def _version(asked: bool) -> None:
    if asked:
        show(f"wsnmerge {__version__}")
        raise Exit


@app.callback()
def _root(
    _: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Simulate a wireless sensor network, and account energy against classifier accuracy.

    Try `wsnmerge run fire`, or `wsnmerge init YOUR.csv` for your own data.
    """


@cache
def _collect_seldom() -> None:
    """The libraries hold a million objects, which Python would search for cycles on loading and at exit."""
    gc.set_threshold(1_000_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(100_000))  # From then on, garbage may hold large arrays.
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0 when done, 2 when the user's input is wrong, and 1 for anything else."""
    _collect_seldom()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # A name that the terminal cannot show is no reason to fail.
            stream.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("wsnmerge"), Messages()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        app(arguments, prog_name="wsnmerge")
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except BrokenPipeError:  # As after `| head`. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        say(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        sys.exit(1)
    except MemoryError:
        say("Error: There is not enough memory. Try fewer nodes, rows or jobs.")
        sys.exit(1)
    except (SystemExit, KeyboardInterrupt) as stop:
        if getattr(stop, "code", 130) != 130:  # typer's code for Ctrl-C
            raise
        say("Interrupted.")
        sys.exit(1)
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
