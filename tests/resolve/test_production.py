import hashlib
import json
import signal
import sys

import pytest
from support import is_alive, mentions, wait_until, write


def test_a_recipe_with_a_need(axs, server):
    server.files["/text.txt"] = b"to be or not to be"
    yaml = """
        provides: word_count,source=web
        parameters:
          url: {type: str}
          min_length: {type: int, default: 1}
        needs:
          text: "downloaded,url=${url}"
        run: ["${python}", "${recipe}/main.py", "${text.path}", "${min_length}"]
    """
    program = """
        assert request["text"]["path"] == sys.argv[1]
        result["count"] = sum(len(w) >= int(sys.argv[2]) for w in open(sys.argv[1]).read().split())
    """
    axs.recipe("counter", yaml, program)
    query = f"word_count,source=web,url={server.url}/text.txt"
    assert (axs.get(query, "count"), axs.get(f"{query},min_length=3", "count")) == (6, 1)
    assert len(server.requests) == 1


def test_provenance(axs):
    axs.recipe("part", "provides: part")
    program = 'open("out.txt", "w").write("hi")'
    axs.recipe("whole", "provides: whole\nparameters: {n: {type: int}}\nneeds: {p: part}", program)
    data = axs("byquery", "whole,n=3", ",", "own_data")
    record = data["__provenance"]
    assert (data["__format"], record["query"], record["parameters"]) == (2, "whole,n=3", {"n": 3})
    assert record["dependencies"]["p"]["name"] == axs.name("part")
    assert record["files"]["out.txt"]["sha256"] == hashlib.sha256(b"hi").hexdigest()
    assert record["packages"]["python"] == sys.version.split()[0]
    assert record["started"] < record["finished"]
    assert str(axs.work) not in json.dumps(data)


@pytest.mark.parametrize(
    "value", ["$(touch pwned); `touch pwned`", 'a,b="c" d', "${python} #{x}#", "--flag", "é\n*"]
)
def test_a_value_stays_one_value_through_needs_and_arguments(axs, value):
    run = 'run: ["${python}", "${recipe}/main.py", "${v}"]'
    axs.recipe(
        "echo", f"provides: echo\nparameters: {{v: }}\n{run}", 'result["argv"] = sys.argv[1:]'
    )
    yaml = 'provides: outer\nparameters: {v: }\nneeds: {e: "echo,v=${v}"}'
    axs.recipe("outer", yaml, 'result["argv"] = request["e"]["argv"]')
    query = "---=" + json.dumps(["outer", ["v", value]])
    assert axs.get(query, "argv") == [value]
    assert not list(axs.home.rglob("pwned"))


def test_results_are_data_even_if_they_look_like_formulas(axs):
    axs.recipe("r", "provides: r", 'result.update({"f": ["^", "throw", "no"], "p99.9": 1})')
    assert (axs.get("r", "f"), axs.get("r", "p99.9")) == (["^", "throw", "no"], 1)


@pytest.mark.parametrize(
    ("program", "complaint"),
    [
        ("sys.exit(3)", "status 3"),
        ("os.kill(os.getpid(), 11)", "was killed by SIGSEGV"),
        (
            "os.kill(os.getpid(), 9)",
            "SIGKILL",
        ),
        ('os.remove("out")', "did not write out"),
        ('open("result.json", "w").write("{"); sys.exit()', "not valid JSON"),
        ('result["n"] = 2', "changes n from 1 to 2"),
        ('result["__completed"] = True', "__completed"),
    ],
)
def test_a_failure_is_reported_and_never_cached(axs, program, complaint):
    yaml = "provides: job\noutputs: [out]\nparameters: {n: {type: int, default: 1}}"
    start = 'open("out", "w").close(); print("last words")\n'
    axs.recipe("job", yaml, start + program)
    stderr = axs.fails("byquery", "job")
    assert complaint in stderr
    assert "last words" in stderr
    assert axs.probe("job") is None
    assert axs.states() == ["failed"]

    axs.recipe("job", yaml, "assert not os.path.exists('out')\n" + start)
    assert axs.get("job", "n") == 1
    (kept,) = axs.work.glob("results/.failed/*/axs.log")
    assert "last words" in kept.read_text()


def test_quiet_hides_the_chatter_but_not_the_end_of_a_failed_log(axs):
    axs.recipe("good", "provides: good", 'print("chatter")')
    axs.recipe("bad", "provides: bad", 'sys.exit("the cause")')
    assert axs.run("--quiet", "byquery", "good").stderr == ""
    assert "the cause" in axs.fails("--quiet", "byquery", "bad")


def test_a_missing_program_is_named(axs):
    axs.recipe("job", "provides: job\nrun: [no-such-program]")
    assert "cannot start no-such-program" in axs.fails("byquery", "job")


def test_a_daemon_left_behind_blocks_nothing(axs):
    program = f"""
        if os.fork() == 0:
            wait_for({str(axs.home / "end")!r})
            os._exit(0)
    """
    axs.recipe("job", "provides: job", program)
    assert axs.name("job", timeout=20) != axs.name("job", "--fresh+", timeout=20)
    write(axs.home / "end", "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("query", ["a", "both"])
def test_an_interrupt_stops_every_program_and_caches_nothing(axs, number, query):
    for name in "ab":
        axs.recipe(name, f"provides: {name}", "time.sleep(60)")
    axs.recipe("both", "provides: both\nneeds: {x: a, y: b}")
    with axs.start("byquery", query) as child:
        wait_until(lambda: axs.starts("a") and (query == "a" or axs.starts("b")))
        assert set(axs.states()) == {"running"}
        child.send_signal(number)
        stderr = child.communicate(timeout=20)[1]
    assert child.returncode == 128 + number
    assert "Traceback" not in stderr
    assert not any(map(is_alive, axs.starts("a") + axs.starts("b")))
    assert set(axs.states()) == {"failed"}


def test_a_repeated_termination_does_not_cut_the_cleanup_short(axs):
    code = """
        import signal

        def work():
            try:
                signal.raise_signal(signal.SIGTERM)
            finally:
                signal.raise_signal(signal.SIGTERM)
                print("cleaned up")
    """
    axs.entry("job", {}, code)
    done = axs.run("byname", "job", ",", "work", status=128 + signal.SIGTERM)
    assert done.stdout == "cleaned up\n"


def test_a_cycle_is_reported_as_its_chain(axs):
    axs.recipe("hen", "provides: hen\nneeds: {e: egg}")
    axs.recipe("egg", "provides: egg\nneeds: {h: hen}")
    assert "hen needs itself:\n  hen\n  needs egg\n  needs hen" in axs.fails("byquery", "hen")


def test_a_cycle_through_a_programs_own_call_of_axs_does_not_hang(axs):
    axs.recipe("loop", 'provides: loop\nrun: ["${python}", -m, axs_core, byquery, loop]')
    assert "loop needs itself" in axs.fails("byquery", "loop", timeout=30)


def test_a_need_that_nothing_makes_is_explained(axs):
    axs.recipe("job", "provides: job\nneeds: {tool: hammer}")
    assert mentions(axs.fails("byquery", "job"), "job", "tool", "hammer")


def test_a_given_path_cancels_a_need(axs):
    axs.recipe("download", "provides: download")
    yaml = """
        provides: job
        parameters: {data_path: {type: path, default: null}}
        needs:
          data: [path: "${data_path}", query: download]
    """
    axs.recipe("job", yaml, 'result["used"] = request["data"]["path"]')
    mine = write(axs.home / "mine.txt", "x")
    assert axs.get("job,data_path=mine.txt", "used") == str(mine)
    assert not axs.starts("download")
    assert axs.get("job", "used") == str(axs.path("download"))


def test_a_check_refuses_before_any_need_is_made(axs):
    axs.recipe("download", "provides: download")
    check = """check: ["${python}", -c, "raise SystemExit('too big')"]"""
    axs.recipe("job", f"provides: job\nneeds: {{d: download}}\n{check}")
    assert "job refuses this query: too big" in axs.fails("byquery", "job", status=2)
    assert not axs.starts("download")


def test_run_on_a_recipe_takes_options_as_parameters(axs):
    axs.recipe("maker", "provides: thing\nparameters: {n: {type: int}}")
    assert axs("byname", "maker", ",", "run", "--n=4", ",", "get_name") == axs.name("thing,n=4")
    assert "needs a value for n" in axs.fails("byname", "maker", ",", "run", status=2)


def test_a_provisional_result_is_remade_once_what_it_waits_for_arrives(axs):
    tool = axs.home / "tool"
    program = f"""
        result["exact"] = os.path.exists({str(tool)!r})
        if not result["exact"]:
            watch = dict(paths=[{str(tool)!r}])
            result["__caveats"] = [dict(message="only a guess", watch=watch)]
    """
    axs.recipe("job", "provides: job", program)
    assert all("only a guess" in axs.run("byquery", "job").stderr for _ in range(2))
    assert len(axs.starts("job")) == 1
    write(tool, "")
    assert axs.get("job", "exact") is True


def test_no_secret_reaches_an_entry_a_log_or_the_identity(axs):
    program = """
        secret = os.environ["AXS_SECRET_API_KEY"]
        print(secret, os.environ["SERVICE_TOKEN"])
        result.update(length=len(secret), echo="key " + secret)
    """
    axs.recipe("job", "provides: job\nparameters: {api_key: }", program)
    done = axs.run("byquery", "job,api_key=hunter2", env={"SERVICE_TOKEN": "swordfish-9"})
    assert axs.get("job,api_key=another", "length") == 7
    stored = "".join(p.read_text() for p in axs.work.glob("results/*/*") if p.is_file())
    for secret in ("hunter2", "swordfish-9"):
        assert secret not in stored + done.stderr


@pytest.mark.timeout(900)
def test_requirements_are_built_once_into_an_environment(axs):
    yaml = "provides: {}\nrequirements: [{}]"
    program = "import iniconfig, six; result.update(six=six.__version__, python=sys.prefix)"
    axs.recipe("big", yaml.format("big", "six==1.15.0, iniconfig"), program)
    axs.recipe("small", yaml.format("small", "six==1.15.0"), program)
    axs.recipe("here", yaml.format("here", "PyYAML"), "result.update(python=sys.prefix)")
    assert axs.get("big", "six") == "1.15.0"
    assert axs.get("small", "python") == axs.get("big", "python") != sys.prefix
    assert axs.get("here", "python") == sys.prefix
    assert axs.states("python_env") == ["complete"]
