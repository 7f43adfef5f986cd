"""`diff` and `report`. The page is opened in a real browser."""

import csv
import json
import shutil

import pytest
from support import DEMO_ROWS, installed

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


def test_what_cannot_be_reported_is_refused(axs, timed):
    assert "End it with .html" in axs.fails("report", "timed", "report.pdf", status=2)
    assert "no finished entry matches" in axs.fails("report", "timed,speed=1", "report.md")
    assert "no entry answers" in axs.fails("diff", "timed,speed=9", "timed,speed=1")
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
    assert "from character" in axs.run("diff", short, long).stdout
    assert "No setting, input, version or figure differs" in axs.run("diff", short, short).stdout


def test_a_name_does_as_well_as_a_query(axs, timed):
    name = axs.name("timed,speed=5,note=v1.2")
    assert "v1.2" in name
    assert [row["name"] for row in axs("verify", name)] == [name]
    assert axs("diff", name, "timed,speed=9")["names"][0] == name
    assert "no entry is named" in axs.fails("report", f"{name}0", "report.md")
