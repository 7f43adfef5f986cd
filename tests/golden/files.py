"""Reads and writes golden files, and compares outputs with them."""

import json
from pathlib import Path

import yaml

FOLDER = Path(__file__).with_name("outputs")


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text):
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def path_of(recipe, revision):
    return FOLDER / f"{recipe}.{revision}.yaml"


def read(path):
    return yaml.safe_load(path.read_bytes()) if path.exists() else {}


def as_text(cases):
    return yaml.dump(json.loads(json.dumps(cases)), Dumper=_Dumper, sort_keys=False, width=98)


def add_new_cases(path, outputs):
    """This only appends, so it cannot change a recorded output."""
    recorded = read(path)
    if new := {case: output for case, output in outputs.items() if case not in recorded}:
        with path.open("a") as file:
            file.write(as_text(new))
    return list(new)


def differences(golden, present, place):
    match golden, present:
        case {"about": expected, "within": margin}, {"about": found} if len(expected) == len(found):
            if not all(abs(a - b) <= margin for a, b in zip(expected, found, strict=True)):
                yield f"{place}: was {expected}, is {found}"
        case dict(), dict():
            for key in golden | present:
                pair = golden.get(key, "(absent)"), present.get(key, "(absent)")
                yield from differences(*pair, f"{place} / {key}")
        case list(), list() if len(golden) == len(present):
            for number, pair in enumerate(zip(golden, present, strict=True)):
                yield from differences(*pair, f"{place} / {number}")
        case str(), str() if "\n" in golden and golden.splitlines() != present.splitlines():
            yield from differences(golden.splitlines(), present.splitlines(), place)
        case float(), float() if abs(golden - present) <= 1e-12 * abs(golden):
            pass  # A sum's last digit depends on the version of Python.
        case _ if golden != present:
            yield f"{place}: was {golden!r}, is {present!r}"
