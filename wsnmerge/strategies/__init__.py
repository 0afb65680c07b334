"""What a node sends and how a collector combines it. It knows no radio and no clock."""

import pkgutil
from importlib import import_module

# Importing a strategy's module registers it, so a new strategy is one new file.
for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)
