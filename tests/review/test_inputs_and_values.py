"""What locks and diffs see."""

from xml.dom import minidom

import pytest
from support import write

LENGTH = 'result["v"] = len(open(request["d"]["path"]).read())'


@pytest.mark.parametrize("source", ["parameter", "entry", "path", "deep", "download"])
def test_equal_figures_from_another_input_are_no_reproduction(axs, source):
    rows = write(axs.work / "rows/rows.txt", "abc")
    write(axs.work / "rows/entry.yaml", "tags: rows\nfile_name: rows.txt")
    axs.recipe("middle", f"provides: middle\nparameters: {{p: {{type: path, default: {rows}}}}}")
    need, accepted = {
        "parameter": ("[path: '${p}']", f"p={rows}"),
        "entry": ("rows", "d."),
        "path": (f"[path: {rows}]", "d."),
        "deep": ("middle", "d.p."),
        "download": (f"'downloaded,url={rows.as_uri()}'", "d."),
    }[source]
    parameters = f"parameters: {{p: {{type: path, default: {rows}}}}}\n" if "p=" in accepted else ""
    axs.recipe("job", f"provides: job\n{parameters}needs: {{d: {need}}}", "result['v'] = 3")
    axs("byquery", "job", ",", "lock", "a.lock")
    axs("reproduce", "a.lock")
    rows.write_text("xyz")
    result = axs("reproduce", "a.lock", "--junit=j.xml", status=1)
    assert result["other_inputs"] == [accepted.partition("=")[0].rstrip(".")]
    assert [row["verdict"] for row in result["figures"]] == ["ok"]
    assert 'failures="1"' in (axs.home / "j.xml").read_text()
    assert axs("reproduce", "a.lock", f"--changes={accepted}")["reproduced"]


def test_a_lock_pairs_its_figures_with_the_input_that_gave_them(axs):
    write(axs.work / "rows/entry.yaml", "tags: rows\nfile_name: rows.txt")
    rows = write(axs.work / "rows/rows.txt", "abc")
    axs.recipe("job", "provides: job\nneeds: {d: rows}", LENGTH)
    name = axs.name("job")
    rows.write_text("abcd")
    axs.fails("byname", name, ",", "lock", "a.lock")
    axs("accept", name)
    axs("byname", name, ",", "lock", "a.lock")
    rows.write_text("abc")
    assert axs("reproduce", "a.lock")["differences"] == []


def test_the_same_files_reproduce_whether_they_were_adopted_or_downloaded(axs):
    download = f"downloaded,url={write(axs.home / 'source/w.bin', 'abc').as_uri()}"
    axs("adopt", download, write(axs.home / "mine.bin", "abc"))
    axs.recipe("job", f"provides: job\nneeds: {{d: '{download}'}}", LENGTH)
    axs("byquery", "job", ",", "lock", "a.lock")
    assert axs("reproduce", "a.lock")["reproduced"]


@pytest.mark.parametrize(
    ("report", "figure"),
    [
        ("rows=10, accuracy={'f1': K}", "accuracy.f1"),
        ("file_name='m', threshold=K", "threshold"),
        ("rows=10, folds=[{'loss': K}]", "folds.0.loss"),
        ("rows=10, curve=[0] * 999 + [K]", "curve"),
        ("rows=10, best=None if K == 2 else K", "best"),
    ],
)
def test_nested_values_and_those_beside_a_file_are_figures(axs, report, figure):
    program = f"K = int(os.getenv('K', 2)); open('m', 'w').write('w'); result.update({report})"
    axs.recipe("job", "provides: job", program)
    axs("byquery", "job", ",", "lock", "a.lock")
    axs("reproduce", "a.lock")
    rows = axs("reproduce", "a.lock", env={"K": 99}, status=1)["figures"]
    assert [row["name"] for row in rows if row["verdict"] != "ok"] == [figure] and len(rows) == 2
    axs.name("job,label.x=1", env={"K": 99})
    assert [d["name"] for d in axs("diff", "job", "job,label.x=1")["differences"]] == [figure]


@pytest.mark.parametrize("text", ['5\\" disk', 'a\\",\\"b', "\\ufffe"])
def test_any_text_can_be_locked_and_written_to_junit(axs, text):
    axs.recipe("job", "provides: job\nparameters: {s: }", "result['v' + request['s']] = 1")
    axs("byquery", f'---=["job", ["s", "{text}"]]', ",", "lock", "a.lock")
    assert axs("reproduce", "a.lock", "--junit=j.xml")["differences"] == []
    assert len(minidom.parse(str(axs.home / "j.xml")).getElementsByTagName("testcase")) == 2
