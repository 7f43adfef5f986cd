"""What each bundled recipe gives for fixed inputs. `python tests/revisions.py --help` says more.

The `CASES` of a module take a `Bench` and yield (recipe, case, output).
An output must be the same on every machine, so it holds no time, port, path or message.
"""
