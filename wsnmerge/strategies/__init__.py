"""What a node sends and how a collector combines it. It knows no radio and no clock."""

import pkgutil
from importlib import import_module

# Importing a strategy's module registers it, so a new strategy is one new file.
for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
