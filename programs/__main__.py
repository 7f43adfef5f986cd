"""`python programs NAME [ARGUMENT...]` runs `main` of the module programs.NAME."""

import importlib
import os
import sys

if __name__ == "__main__":
    # Python put this folder on the path. Use its parent, so that `programs` imports as a package.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    from programs.protocol import run_main

    name = sys.argv.pop(1)
    run_main(lambda: importlib.import_module(f"programs.{name}").main())
