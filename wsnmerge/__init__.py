"""A wireless sensor network simulator that accounts energy against classifier accuracy.

`__init__.pyi` lists the public names. Each is imported at its first use, so that `import wsnmerge` and the
command line's help stay quick.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
