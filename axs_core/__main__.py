import gc
import os
import sys


def run() -> int:
    # Imported objects live until exit, so the garbage collector need never scan them.
    gc.disable()
    from axs_core.cli.main import main
    from axs_core.language.code import has_run_users_code

    gc.freeze()
    gc.enable()
    status = main()
    # A plain lookup leaves nothing to clean up, so skip Python's 3 ms of shutdown.
    if status == 0 and not ("threading" in sys.modules or has_run_users_code()):
        os._exit(0)
    return status


if __name__ == "__main__":
    raise SystemExit(run())
