"""The CPU time of the demo as a whole command: with nothing compiled, and then three times more."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

with TemporaryDirectory() as scratch:
    for turn, name in enumerate(("cold", "warm", "warm", "warm")):
        demo = ["decay", "demo", "--jobs", "1", "--out", f"{scratch}/{turn}"]
        before = os.times()
        subprocess.run(
            [sys.executable, "-c", "from wsnmerge.cli import main; main()", *demo],
            env=os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/numba"},
            check=True,
            capture_output=True,
        )
        after = os.times()
        spent = after.children_user + after.children_system - before.children_user - before.children_system
        print(f"{name}: {spent:.1f} s")
