"""A command whose output is an input."""

import json
import os

import pytest
from support import write

from axs_core.api import Axs, AxsError

# Prints the file that `image` names, and counts its own starts.
PROBE = '[sh, -c, \'echo >> "$0.asked"; cat "$0"\', "${image}"]'
RECIPE = f"""\
provides: served
resumable: true
parameters: {{image: {{default: null}}}}
probes: {{image: {{when: image., run: {PROBE}}}}}
"""
PROGRAM = """
result["saw"], result["resumed"] = request.get("__probes"), os.path.exists("partial")
open("partial", "w").close()
assert not os.environ.get("CRASH")
"""


@pytest.fixture
def api(axs, monkeypatch):
    monkeypatch.setitem(os.environ, "AXS_CACHE_DIR", axs.env["AXS_CACHE_DIR"])
    axs.recipe("served", RECIPE, PROGRAM)
    return Axs(axs.work, quiet=True)


@pytest.fixture
def image(axs):
    return write(axs.home / "image", "sha256:one\n")


def times_asked(image):
    return len(image.with_suffix(".asked").read_text())


def test_other_output_makes_the_result_and_its_dependents_stale(axs, api, image):
    axs.recipe("top", f'provides: top\nneeds: {{s: "served,image={image}"}}')
    api.byquery("top")
    old = api.byquery("served", image=image)
    assert old["saw"] == api.why(old)["probes"] == {"image": "sha256:one"}
    asked = times_asked(image)
    assert api.stale() == [] and times_asked(image) == asked + 1
    image.write_text("sha256:two")
    assert sorted(row["name"][:3] for row in api.stale()) == ["ser", "top"]
    api.update()
    new = api.byquery("served", image=image)
    assert new["saw"] == {"image": "sha256:two"} and api.stale() == []
    expected = {
        "kind": "input",
        "name": "image_probe",
        "first": "sha256:one",
        "second": "sha256:two",
    }
    assert expected in api.diff(old, new)["differences"]
    assert "sha256:two" in axs.run("why", new.get_name()).stdout


def test_a_probe_that_cannot_tell_stops_only_the_making(axs, api, image):
    made = api.byquery("served", image=image)
    image.unlink()
    assert api.stale() == [] and api.byquery("served", image=image) is made
    assert api.plan("served,label.n=2", image=image)["state"] == "to make"
    with pytest.raises(AxsError, match="No such file"):
        api.byquery("served", image=image, fresh=True)
    assert len(axs.starts("served")) == 1


def test_a_result_without_the_probe_does_not_run_it(axs, api, image):
    assert api.byquery("served")["saw"] is None
    axs.recipe("served", RECIPE.partition("probes")[0], PROGRAM)
    api.byquery("served", image=image)
    axs.recipe("served", RECIPE, PROGRAM)
    assert api.stale() == [] and not image.with_suffix(".asked").exists()


@pytest.mark.parametrize("digest, is_resumed", [("sha256:one", True), ("sha256:two", False)])
def test_an_attempt_is_not_resumed_across_a_change(api, image, monkeypatch, digest, is_resumed):
    with monkeypatch.context() as patch, pytest.raises(AxsError):
        patch.setenv("CRASH", "1")
        api.byquery("served", image=image)
    image.write_text(digest)
    assert api.byquery("served", image=image)["resumed"] is is_resumed


def test_a_reproduction_with_other_output_fails_unless_that_was_asked_for(axs, api, image):
    axs.recipe("served", RECIPE, 'result["v"] = 1')
    api.lock(api.byquery("served", image=image), lock := axs.home / "lock.json")
    assert json.loads(lock.read_text())["dependencies"]["image_probe"]["output"] == "sha256:one"
    image.write_text("sha256:two")
    outcome = api.reproduce(lock)
    assert (outcome["reproduced"], outcome["other_inputs"]) == (False, ["image_probe"])
    other = write(axs.home / "other", "sha256:three")
    assert api.reproduce(lock, changes=f"image={other}")["reproduced"]


SERVICE = RECIPE.replace("when: image.,", "service: image,").replace(
    "null}", "null}, n: {default: 1}"
)


@pytest.fixture
def state(axs, api):
    axs.recipe("served", SERVICE, 'result["v"] = open(request["image"]).read()')
    return write(axs.home / "server", "model: a\nstarted: 1")


def test_a_service_is_asked_once_and_what_it_cannot_tell_is_no_change(api, state):
    for n in (1, 2):
        api.byquery("served", image=state, n=n)
    asked = times_asked(state)
    state.write_text("model: a\nstarted: ?")
    assert api.stale() == [] and times_asked(state) == asked + 1
    state.write_text("model: b\nstarted: ?")
    assert len(api.stale()) == 2


def test_a_label_names_one_state_of_a_service(axs, api, state):
    old = api.byquery("served,label.config=a", image=state)["v"]
    api.byquery("served,label.repeat=1", image=state)
    state.write_text(new := "model: a\nstarted: 2")
    assert api.byquery("served,label.config=a", image=state)["v"] == old
    for query in ("served", "served,label.repeat=1", "served,label.config=b"):
        assert api.byquery(query, image=state)["v"] == new
    started = len(axs.starts("served"))
    for more in ({"fresh": True}, {"n": 2}, {"label.repeat": 2}):
        with pytest.raises(AxsError, match="new label"):
            api.byquery("served,label.config=a", image=state, **more)
    axs.recipe("served", SERVICE, 'result["v"] = 0')
    for attempt in (api.byquery, api.update):
        with pytest.raises(AxsError, match="new label"):
            attempt("served,label.config=a", image=state)
    assert len(axs.starts("served")) == started
    api.accept("label.config=a")
    assert api.byquery("served,label.config=a", image=state, n=2)["v"] == 0
    assert api.byquery("served,label.config=a", image=state)["v"] == 0


def test_a_labelled_result_keeps_the_state_of_the_service_behind_its_dependency(axs, api, state):
    yaml = f'provides: top\nneeds: {{s: "served,image={state}"}}'
    axs.recipe("top", yaml, 'result["v"] = request["s"]["v"]')
    old = api.byquery("top,label.config=a")["v"]
    state.write_text(new := "model: b\nstarted: 2")
    for _ in range(2):
        assert api.byquery("top,label.config=a")["v"] == old
        assert api.byquery("top")["v"] == new
    with pytest.raises(AxsError, match="new label"):
        api.byquery("top,label.config=a", fresh=True)


def test_a_service_that_changes_during_a_run_fails_it(axs, api, state):
    axs.recipe("served", SERVICE, 'open(request["image"], "w").write("model: b")')
    with pytest.raises(AxsError, match="while it ran"):
        api.byquery("served,label.config=a", image=state)
    assert api.find("served,label.config=a", image=state) is None
