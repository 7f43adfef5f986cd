"""Random recipe graphs under random histories, against what an empty collection would give."""

import json
import os
import random
import shutil
import signal
import sys
from contextlib import suppress

import pytest
from support import make_slow, wait_until, write

from axs_core.api import Axs, AxsError
from axs_core.errors import Outdated

NODES = 6
# The modulus makes many a remake come out the same.
PROGRAM = """\
import json, os, time
request = json.load(open("request.json"))
open({log!r}, "a").write("{index} ")
open("partial", "a").write("x")
if os.environ.get("HANG") == "{index}":
    time.sleep(60)
value = {constant} + request["n"] + len(open("partial").read())
for name, need in request.items():
    if isinstance(need, dict) and name != "label":
        value += need["nested"]["value"] if "nested" in need else int(open(need["path"]).read())
value += int(open(request["file"] + "/.hidden/given").read()) if request.get("file") else 0
value += int(open({common!r}).read()) if {has_source} else 0
open("out", "w").write("out")
json.dump({{"nested": {{"value": value % 4}}, **{main_file}}}, open("result.json", "w"))
# {comment}
"""


class World:
    """The model: `expected` works an answer out from the present graph alone."""

    def __init__(self, axs, seed):
        self.axs, self.random = axs, random.Random(seed)
        self.may_accept, self.has_accepted, self.has_slow_work = seed % 2, False, False
        self.files = dict.fromkeys(("rows", "loose", "given", "common"), 0)
        self.nodes = [self._new_node(index) for index in range(NODES)]
        write(axs.work / "rows/entry.yaml", "tags: rows\nfile_name: rows")
        for name in self.files:
            self.write_file(name)
        for index in range(NODES):
            self.write_recipe(index)

    def _new_node(self, index):
        chance = self.random.random
        node = {
            "constant": 0,
            "default": 1,
            "version": 1,
            "comment": 0,
            "needs": self._needs(index),
        }
        return node | {key: chance() < 0.3 for key in ("rows", "loose", "given", "common", "main")}

    def _needs(self, index):
        chosen = [other for other in range(index) if self.random.random() < 0.4]
        return {other: self.random.choice(["${n}", "2", None]) for other in chosen}

    def path(self, name):
        if name == "given":
            return self.axs.home / "folder/.hidden/given"
        return (self.axs.work / "rows" if name == "rows" else self.axs.home) / name

    def write_file(self, name):
        write(self.path(name), str(self.files[name]))

    def write_recipe(self, index):
        node = self.nodes[index]
        needs = {f"d{j}": f"node{j},n={n}" if n else f"node{j}" for j, n in node["needs"].items()}
        needs |= {"rows": "rows"} if node["rows"] else {}
        needs |= {"loose": [{"path": str(self.path("loose"))}]} if node["loose"] else {}
        parameters = {"n": {"type": "int", "default": node["default"], "help": node["comment"]}}
        if node["given"]:
            parameters["file"] = {"type": "path", "default": str(self.path("folder"))}
        recipe = {"provides": f"node{index}", "version": node["version"], "needs": needs}
        recipe |= {"parameters": parameters, "run": [sys.executable, "-S", "${recipe}/main.py"]}
        recipe |= {"sources": [str(self.path("common"))]} if node["common"] else {}
        write(self.axs.work / f"node{index}/recipe.yaml", json.dumps(recipe))
        program = PROGRAM.format(
            log=str(self.path("starts")),
            index=index,
            constant=node["constant"] + node["version"],
            common=str(self.path("common")),
            has_source=node["common"],
            main_file={"file_name": "out"} if node["main"] else {},
            comment=node["comment"],
        )
        write(self.axs.work / f"node{index}/main.py", program)

    def expected(self, index, n):
        node = self.nodes[index]
        n = node["default"] if n is None else n
        value = node["constant"] + node["version"] + n + 1
        for other, given in node["needs"].items():
            value += self.expected(other, {"${n}": n, "2": 2, None: None}[given])
        return (value + sum(number for name, number in self.files.items() if node[name])) % 4

    def api(self, strict=False):
        return Axs(self.axs.work, quiet=True, strict=strict)

    def starts(self):
        return self.path("starts").read_text().split() if self.path("starts").exists() else []

    def any_query(self):
        index, n = self.random.randrange(NODES), self.random.choice([None, None, 1, 2])
        return (f"node{index}" if n is None else f"node{index},n={n}"), self.expected(index, n)

    def any_result(self):
        entries = self.api()._kernel.all_byquery("__format=1,__completed+")
        return self.random.choice(sorted(entries, key=lambda e: e.get_name())) if entries else None

    def ask(self, query, expected, api=None, **options):
        """The invariant: an answer is an empty collection's, unless a change was accepted."""
        api, before = api or self.api(), self.starts()
        try:
            entry = api.byquery(query, **options) if options else api.find(query)
        except Outdated:
            assert options or self.starts() == before
            assert self.has_slow_work or not options
        else:
            if entry and entry.dig("nested.value") != expected:
                assert self.has_accepted and api.why(entry)["accepted"]

    def check(self):
        api = self.api()
        for index in range(NODES):
            for n in (None, 1, 2):
                query = f"node{index}" if n is None else f"node{index},n={n}"
                self.ask(query, self.expected(index, n), api)

    def step_ask(self):
        self.ask(*self.any_query(), fresh=False)

    def step_ask_afresh(self):
        self.ask(*self.any_query(), fresh=True)

    def step_ask_with_a_label(self):
        query, expected = self.any_query()
        self.ask(f"{query},label.try={self.random.randrange(2)}", expected, fresh=False)

    def step_make_a_result_slow(self):
        if entry := self.any_result():
            make_slow(entry.directory, minutes=self.random.choice([6, 11]))
            self.has_slow_work = True

    def step_accept(self):
        if self.may_accept and (stale := self.api().stale()):
            with suppress(AxsError):  # Damage cannot be accepted.
                self.api().accept(self.random.choice(stale)["name"])
                self.has_accepted = True

    def step_plant_a_label(self):
        if (entry := self.any_result()) and "label" not in entry and self.is_intact(entry):
            entry.plant("label", {"best": 1}).save()

    def is_intact(self, entry):
        return self.api().why(entry.get_name())["state"] not in ("damaged", "superseded")

    def step_update(self):
        query, expected = self.any_query()
        planned, before = self.api().plan(query, update=True)["entries_to_make"], self.starts()
        self.api().update(query)
        after = self.starts()
        # An acceptance lapses if the stale dependency that it excused is made again.
        assert self.has_accepted or len(after) - len(before) <= planned
        assert self.api().find(query)
        self.ask(query, expected)
        self.api().update(query)
        assert self.starts() == after

    def step_update_everything(self):
        for _ in range(NODES if self.has_accepted else 1):
            self.api().update()
        assert self.api().stale() == []

    def step_edit_a_file(self):
        name = self.random.choice(list(self.files))
        self.files[name] = self.random.randrange(8)
        self.write_file(name)

    def step_edit_a_recipe(self):
        node = self.nodes[index := self.random.randrange(NODES)]
        key = self.random.choice(["constant", "default", "version", "needs", "rows", "loose"])
        changes = {"needs": self._needs(index), "version": node["version"] + 1}
        changes |= {"rows": not node["rows"], "loose": not node["loose"]}
        node[key] = changes.get(key, self.random.randrange(1, 6))
        self.write_recipe(index)

    def step_reword_a_recipe(self):
        before = self.api().stale()
        self.nodes[index := self.random.randrange(NODES)]["comment"] += 1
        self.write_recipe(index)
        assert self.api().stale() == before

    def step_remove(self):
        if entry := self.any_result():
            entry.remove() if self.random.random() < 0.5 else shutil.rmtree(entry.get_path())

    def step_damage(self):
        if entry := self.any_result():
            data = json.loads((path := self.path(entry.get_path("data_axs.json"))).read_text())
            write(path, data | {"nested": {"value": 9}})

    def step_collect_garbage(self):
        query, _ = self.any_query()
        self.api().update(query)
        self.api().byquery(query, fresh=True)
        before = self.starts()
        self.api().gc(superseded=True, yes=True)
        assert self.api(strict=True).byquery(query) and self.starts() == before

    def step_kill(self):
        query, _ = self.any_query()
        command = self.random.choice([["update", query], ["byquery", query, "--fresh+"]])
        victim, before = str(self.random.randrange(NODES)), len(self.starts())
        with self.axs.start(*command, env={"HANG": victim}, start_new_session=True) as child:
            wait_until(lambda: child.poll() is not None or victim in self.starts()[before:])
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)


@pytest.mark.parametrize("seed", range(int(os.environ.get("AXS_TEST_SEEDS", 6))))
def test_an_answer_is_what_an_empty_collection_would_give(axs, monkeypatch, seed):
    monkeypatch.setenv("AXS_CACHE_DIR", str(axs.home / "cache"))
    world = World(axs, seed)
    steps = sorted(name for name in dir(World) if name.startswith("step_"))
    steps += ["step_ask", "step_ask", "step_edit_a_recipe", "step_edit_a_file", "step_accept"]
    for _ in range(40):
        print(step := world.random.choice(steps))
        getattr(world, step)()
        world.check()
