"""KRAI's own test script and documented examples, where $AXS_TEST_KRAI_AXS names a checkout."""

import ast
import hashlib
import json
import re
import shlex
import shutil
import subprocess

import pytest
from krai import offer_wheel, pair, publish
from support import ROOT, outside_checkout, write

ASSERT = """
assert() { got=$(eval "$1"); { [ "$got" = "$2" ] && echo pass || echo "$1: $got"; } >> verdicts; }
assert_end() { :; }
"""
NUMPY = """
__version__ = "1.22.4"
class array(list):
    def dot(self, other):
        return array(sum(a * b for a, b in zip(row, other)) for row in self)
    def tolist(self):
        return list(self)
def dot(left, right):
    return array(left).dot(right)
matmul = dot
"""
# As much of cJSON's interface as their programs use: one named list of whole numbers.
CJSON_HEADER = """
typedef struct cJSON { int valueint, size; const char *name; struct cJSON *items; } cJSON;
cJSON *cJSON_CreateObject(void), *cJSON_CreateIntArray(const int *, int);
cJSON *cJSON_Parse(const char *);
char *cJSON_Print(cJSON *);
#define cJSON_AddItemToObject(object, key, list) (*(object) = *(list), (object)->name = (key))
#define cJSON_GetObjectItemCaseSensitive(object, key) (object)
#define cJSON_GetArraySize(list) ((list)->size)
#define cJSON_GetArrayItem(list, n) ((list)->items + (n))
#define cJSON_GetErrorPtr() ((const char *)0)
#define cJSON_Delete(object) ((void)0)
"""
CJSON = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "cJSON.h"
cJSON *cJSON_CreateObject(void) { cJSON *o = calloc(1000, sizeof *o); o->items = o + 1; return o; }
static void add(cJSON *o, int n) { o->items[o->size++].valueint = n; }
cJSON *cJSON_CreateIntArray(const int *numbers, int size) {
    cJSON *o = cJSON_CreateObject();
    for (int i = 0; i < size; i++) add(o, numbers[i]);
    return o;
}
cJSON *cJSON_Parse(const char *text) {
    cJSON *o = cJSON_CreateObject();
    for (char *at = strchr(text, '['); *at != ']';) add(o, strtol(at + 1, &at, 10));
    return o;
}
char *cJSON_Print(cJSON *o) {
    char *text = malloc(9000), *at = text + sprintf(text, "{\"%s\": [", o->name);
    for (int i = 0; i < o->size; i++) at += sprintf(at, i ? ",%d" : "%d", o->items[i].valueint);
    strcpy(at, "]}");
    return text;
}
"""
PAGE = b"<html>A stand-in.</html>"
LEFT_OUT = re.compile(
    r"http|pip\b.*(install|versions)|python_package|git_repo|clone|pull|extracted,|program_output"
    r"|people_collection"  # It is kept in MongoDB.
    r"|tool_name=python3.8"  # They answer with their own interpreter, whatever its version.
)
# What these print describes the tool itself, or is new each time.
MAY_DIFFER = re.compile(
    r"help|version$|version ,|kernel_path|generate_name|timestamp|core_collection ,|own_functions"
    r"|possible_actions|byname (downloader|git|pip) ,|all_byquery tags"
    r"|work_collection , .*(ls -1|keys)|work_collection.get_path|generate_index"
    r"|show_matching_rules|get shell_cmd"
)


def on_path(axs, folder):
    write(folder / "axs", f'#!/bin/sh\nexec {shlex.join(map(str, axs.command))} "$@"\n').chmod(
        0o755
    )
    return axs.env | {"PATH": f"{folder}:{axs.env['PATH']}"}


def test_their_test_script_passes(axs, server):
    checkout = outside_checkout("AXS_TEST_KRAI_AXS")
    french = {"number_mapping": ["zéro", "un", "deux", "trois", "quatre", "cinq"]}
    listing = {"data_axs.json": {"contained_entries": {"French": "fr"}}, "fr/data_axs.json": french}
    publish(axs, "ens-lg4/counting_collection", listing)
    publish(axs, "DaveGamble/cJSON", {"cJSON.h": CJSON_HEADER, "cJSON.c": CJSON})
    offer_wheel(axs, "numpy", "1.22.4", {"numpy.py": NUMPY})
    offer_wheel(axs, "pillow", "8.1.2", {"PIL.py": "__version__ = '8.1.2'"})
    server.files["/"] = PAGE
    axs.env["AXS_MIRRORS"] += f";http://example.com={server.url}"
    del axs.env["AXS_OFFLINE"]
    axs("byquery", f"krai_collections,path={checkout}")

    script = (checkout / "test_axs.sh").read_text()
    write(axs.home / "test.sh", re.sub("[0-9a-f]{32}", hashlib.md5(PAGE).hexdigest(), script))
    write(axs.home / "assert.sh", ASSERT)
    parts = {"PACKAGE_INSTALL_AND_IMPORT": "on", "C_COMPILE_AND_RUN": "on"}
    env = on_path(axs, axs.home / "bin") | parts
    subprocess.run(["bash", "test.sh"], cwd=axs.home, env=env, check=True)
    assert (axs.home / "verdicts").read_text().splitlines() == ["pass"] * 57


def examples(checkout):
    core = checkout / "core_collection"
    files = [*checkout.glob("*.py"), core / "code_axs.py", *core.glob("[ev]*/*/code_axs.py")]
    lines = (line.strip() for path in sorted(files) for line in path.read_text().splitlines())
    found = (line for line in lines if line.startswith("axs "))
    return [line for line in dict.fromkeys(found) if not LEFT_OUT.search(line)]


def test_their_examples_that_work_offline_work_here(tmp_path):
    checkout = shutil.copytree(outside_checkout("AXS_TEST_KRAI_AXS"), tmp_path / "checkout")
    home, working, faults = tmp_path.resolve() / "home", 0, []

    def outcome(side, line):
        shutil.rmtree(home, ignore_errors=True)
        tool = pair(home, checkout)[side]
        if side == 0:
            tool("byquery", f"krai_collections,path={checkout}")
        done = subprocess.run(
            ["bash", "-c", line],
            cwd=home,
            env=on_path(tool, tmp_path / "bin"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout, done.stderr

    for line in examples(checkout):
        status, expected, said = outcome(1, line)
        if status or expected.strip() in ("", "None") or re.search("ERROR|No such|not exist", said):
            continue
        working += 1
        status, printed, said = outcome(0, line)
        if status or (printed != expected and not MAY_DIFFER.search(line)):
            faults.append(
                f"{line}\n  theirs: {expected!r:.200}\n  ours: {printed!r:.200} {said[-300:]}"
            )
    print(f"{working} examples work under their axs")
    assert not faults, "\n".join(faults)
    assert working >= 66


def keys_of(folder):
    """Its data, and its functions with their parameters."""
    data = json.loads((folder / "data_axs.json").read_text())
    code = folder / "code_axs.py"
    functions = ast.parse(code.read_text()).body if code.exists() else []
    arguments = (a.arg for f in functions if isinstance(f, ast.FunctionDef) for a in f.args.args)
    return {*data, *arguments}


# Demonstration data, and parameters of their helper functions.
NO_OPTIONS = {
    "greeting",
    "name",
    "shell_cmd_with_subs",
    "protected",
    "path_or_list",
    "relative_to_dir",
    "merge",
    "rest_of_cmd",
}


@pytest.mark.parametrize(
    "name",
    [
        *("entry_creator", "downloader", "extractor", "git", "pip", "base_pip_package", "shell"),
        *("python_user", "python_in_shell", "python_script", "tool_detector", "make_collection"),
    ],
)
def test_each_key_of_their_core_entries_is_read_or_refused(name):
    theirs = outside_checkout("AXS_TEST_KRAI_AXS") / "core_collection/essentials_collection" / name
    known, waiting = set(), [name]
    while waiting:
        folder = ROOT / "recipes/core" / waiting.pop()
        text = "".join(path.read_text() for path in folder.glob("*_axs.*"))
        known |= keys_of(folder) | set(re.findall(r'"(\w+)"', text))
        parents = json.loads((folder / "data_axs.json").read_text()).get("_parent_entries", [])
        waiting += [parent[2] for parent in parents]
    assert {key for key in keys_of(theirs) if key[0] != "_"} - known - NO_OPTIONS == set()
