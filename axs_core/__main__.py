import gc
import os
import sys


def run() -> int:
    # What is imported lives to the end, so the collector need never look at it, even at exit.
    gc.disable()
    from axs_core.cli.main import main
    from axs_core.language.code import has_run_users_code

    gc.freeze()
    gc.enable()
    status = main()
    # After a plain lookup there is nothing to close, and Python takes 3 ms to find that out.
    if status == 0 and not ("threading" in sys.modules or has_run_users_code()):
        os._exit(0)
    return status


if __name__ == "__main__":
    raise SystemExit(run())
