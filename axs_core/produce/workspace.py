"""The directory in which a result is built."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

from axs_core.errors import AxsError
from axs_core.recipe.credentials import MASK
from axs_core.recipe.request import Request
from axs_core.store.files import DATA_FILE, read_object
from axs_core.store.permissions import make_folders

if TYPE_CHECKING:
    from axs_core.store.entry import Entry
    from axs_core.store.store import Store

RESULTS = "results"
FAILED_FOLDER = ".failed"
REPRODUCTIONS_FOLDER, INCOMING_FOLDER, JOBS_FOLDER = ".reproductions", ".incoming", ".jobs"
JOB_NEEDS_FILE, JOB_OUTCOME_FILE = "needs.json", "outcome.json"
_SLUG_LENGTH = 52


def results_collection(store: Store) -> Entry:
    """Return the results collection. It is auto-indexed, so it has no member list to grow."""
    path = os.path.join(store.work_path, RESULTS)
    store.ensure_collection(path, "auto")
    results = store.open_entry(os.path.realpath(path))
    if not results.is_collection or results.own_data().get("contained_entries") != "auto":
        raise AxsError(
            f"{path} is not the collection of results that axs expects there",
            "Give that entry another name.",
        )
    results.name = RESULTS
    if store.find_by_name(store.work_collection(), RESULTS, False) is not results:
        results.attach()
    return results


def claim_directory(
    results: Entry, request: Request, request_hash: str, may_resume: Callable[[str], bool]
) -> str:
    """Return a directory that holds no finished entry. Call this with the identity's lock held."""
    base = os.path.join(results.directory, f"{_slug(request)}-{request_hash[:10]}")
    for number in count(1):
        directory = base if number == 1 else f"{base}-{number}"
        if not is_finished(directory):
            break
    if os.path.isdir(directory) and not may_resume(directory):
        # Keep the whole of the last failed attempt, since it may hold several days of logs.
        kept = os.path.join(results.directory, FAILED_FOLDER, os.path.basename(directory))
        shutil.rmtree(kept, ignore_errors=True)
        make_folders(os.path.dirname(kept))
        os.rename(directory, kept)
    make_folders(directory)
    return directory


def move_into(collection: Entry, directory: str, name: str) -> str:
    """Give an unfinished result the name and place that scripts written for KRAI's axs expect."""
    for number in count(1):
        target = os.path.join(collection.directory, name if number == 1 else f"{name}-{number}")
        with suppress(FileExistsError):
            os.mkdir(target)
            break
    os.rename(directory, target)
    collection.store.open_entry(target).attach(collection)
    return target


def is_finished(directory: str) -> bool:
    try:
        return bool(read_object(os.path.join(directory, DATA_FILE)).get("__completed", True))
    except FileNotFoundError:
        return False
    except AxsError:
        return True  # The entry is damaged. Leave it for its owner to repair or remove.


def _slug(request: Request) -> str:
    """Return the recipe's name, followed by as many of the distinguishing values as fit."""
    slug = request.recipe.name.removesuffix("_recipe")
    for name, value in request.settings.items():
        parameter = request.recipe.parameters[name]
        word = name if value is True else str(value).rstrip("/").rpartition("/")[2]
        is_distinguishing = not (isinstance(value, list) or MASK in word) and (
            parameter.entries or parameter.choices or value != parameter.default
        )
        if is_distinguishing and len(slug) + len(word) < _SLUG_LENGTH:
            slug += f"-{word}"
    return re.sub(r"[^a-z0-9_.]+", "-", slug.lower())[:_SLUG_LENGTH].strip("-.") or "result"
