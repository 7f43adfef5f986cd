import gc


def run() -> int:
    # What is imported lives to the end, so the collector need never look at it, even at exit.
    gc.disable()
    from axs_core.cli.main import main

    gc.freeze()
    gc.enable()
    return main()


if __name__ == "__main__":
    raise SystemExit(run())
