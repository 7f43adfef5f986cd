"""`diff` and `report`. The page is opened in a real browser."""

import csv
import json
import shutil

import pytest
from support import DEMO_ROWS, installed

from axs_core.review.line_charts import Axis

HOSTILE = "=1+1 <img src=x onerror=document.title='run'> | [a](b) `c`"
PROGRAM = """
speed = request["speed"]
result["figures"] = [
    {"name": "speed", "value": speed, "chart": "Throughput"},
    {"name": "score", "value": speed / 2, "minimum": 10, "chart": "Accuracy"},
]
result["__caveats"] = [request["note"]]
"""


@pytest.fixture
def timed(axs):
    axs("work_collection")
    axs.recipe("base", "provides: base")
    parameters = "parameters: {speed: {type: int}, note: {default: plain}}"
    axs.recipe("time", f"provides: timed\n{parameters}\nneeds: {{base: base}}", PROGRAM)
    for speed, note in ((9, "plain"), (100, HOSTILE), (30, "plain")):
        axs("byquery", f"---={json.dumps(['timed', ['speed', speed], ['note', note]])}")


@pytest.fixture
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which(installed("chromium"))
    for flag in ("--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    service = webdriver.ChromeService(shutil.which(installed("chromedriver")))
    with webdriver.Chrome(options, service) as driver:
        yield driver


def test_the_page_sorts_draws_and_keeps_text_as_text(axs, timed, browser):
    def texts(selector):
        return [found.text for found in browser.find_elements("css selector", selector)]

    axs("report", "timed", "report.html")
    browser.get((axs.home / "report.html").as_uri())
    heading = browser.find_element("xpath", "//th[.='speed']")
    heading.click()
    assert texts("td:nth-child(2)") == ["9", "30", "100"]
    heading.click()
    assert texts("td:nth-child(2)") == ["100", "30", "9"]
    assert texts("td:nth-child(3)")[0] == HOSTILE
    assert (browser.title, texts("img")) == ("timed", [])
    assert [len(texts(kind)) for kind in (".miss", ".met", ".node", ".edge")] == [1, 2, 4, 3]
    assert browser.get_log("browser") == []


def test_csv_and_markdown_keep_text_as_text(axs, timed):
    axs("report", "timed", "report.csv")
    with open(axs.home / "report.csv", newline="") as file:
        assert {row["note"] for row in csv.DictReader(file)} == {"plain", f"'{HOSTILE}"}
    axs("report", "timed", "report.md")
    text = (axs.home / "report.md").read_text()
    assert r"=1+1 \<img src=x onerror=document.title='run'\> \| \[a\](b) \`c\`" in text


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([0.07, 0.29], ["0", "0.05", "0.1", "0.15", "0.2", "0.25", "0.3"]),
        ([-30, 45], ["-40", "-20", "0", "20", "40", "60"]),
        ([0], ["0"]),
        ([1, 8, 9, 1000, 1024], ["1", "8", "1,024"]),  # A log scale, whose labels do not overlap.
    ],
)
def test_an_axis_covers_its_values(values, ticks):
    axis = Axis.linear_or_log(values, "")
    assert list(axis.ticks.values()) == ticks
    assert all(0 <= axis.pixel(value, 0, 100) <= 100 for value in values)


def test_what_cannot_be_reported_is_refused(axs, timed):
    assert ".html" in axs.fails("report", "timed", "report.pdf", status=2)
    axs.fails("report", "timed,speed=1", "report.md")
    assert "timed,speed=1" in axs.fails("diff", "timed,speed=9", "timed,speed=1")
    assert len(axs.starts("time")) == 3


def test_a_diff_of_two_runs_shows_settings_figures_and_rows(axs, tiny_llama):
    query = f"loadgen_output,task=mixtral,framework=torch,model_path={tiny_llama}"
    query += f",dataset_path={DEMO_ROWS},total_sample_count=2"
    short, long = (f"{query},max_new_tokens={count}" for count in (2, 6))
    axs.path(short), axs.path(long)
    diff = axs("diff", short, long, "--rows=1")
    found = {(d["kind"], d["name"]): (d["first"], d["second"]) for d in diff["differences"]}
    assert found["setting", "max_new_tokens"] == (2, 6)
    assert found["figure", "gen_tok_len"][0] == 4
    assert (diff["rows_compared"], len(diff["rows"])) == (2, 1)
    assert f"row {diff['rows'][0]['row']}," in axs.run("diff", short, long).stdout
    assert axs("diff", short, short)["differences"] == []


def test_a_name_does_as_well_as_a_query(axs, timed):
    name = axs.name("timed,speed=5,note=v1.2")
    assert "v1.2" in name
    assert [row["name"] for row in axs("verify", name)] == [name]
    assert axs("diff", name, "timed,speed=9")["names"][0] == name
    assert f"{name}0" in axs.fails("report", f"{name}0", "report.md")
