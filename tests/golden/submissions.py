"""Submission trees, and what importing one gives."""

import re
import tarfile

from support import FIXTURES

from golden.bench import files_in, without_prose
from golden.runs import served

PUBLISHED = "v6.0/closed/Acme/results/box/llama2-70b-99/Offline"
REHEARSAL = (
    "submission,submitter=Acme,division=open,model_name=tiny,rehearsal+,official_checks-,"
    "profile=demo,sut_name=box,fields:=framework=stand-in:starting_weights_filename=none"
    ":weight_data_types=none:weight_transformations=none:host_processor_model_name=abacus"
    ":accelerator_model_name=none:number_of_nodes=1:accelerators_per_node=0"
)


def _text_of(path):
    """Logs and locks hold times, and the notes are prose, so only their names count."""
    if path.name.startswith("mlperf_log") or path.name.endswith((".lock.json", ".md")):
        return None
    return re.sub(r'(?<=hash=)\w+|(?<=client: )[^"]+', "...", path.read_text())


def trees(bench):
    queries = {
        "submission": "task=llama2,loadgen_scenario=Offline,offline_qps=5",
        "submission_edge": "task=llama3_1,category=edge,loadgen_scenario=SingleStream",
    }
    for recipe, query in queries.items():
        root = bench.make(f"{REHEARSAL},{query},mlperf_round=v6.0", **served(bench)).path
        yield recipe, "tree", {name: _text_of(path) for name, path in files_in(root).items()}


def imports(bench):
    """The logs of a real run are in a fixture, so the figures are fixed."""
    with tarfile.open(FIXTURES / "release_5332bd1.tar.gz") as archive:
        for log in ("mlperf_log_summary.txt", "mlperf_log_detail.txt"):
            (member,) = (name for name in archive.getnames() if name.endswith(f"d26c03645c/{log}"))
            bench.write(f"{PUBLISHED}/performance/run_1/{log}", archive.extractfile(member).read())
    bench.write(f"{PUBLISHED}/accuracy/accuracy.txt", "{'rouge1': '44.5', 'gen_num': 24576}\n")
    result = bench.make("imported", results_path=bench.home / PUBLISHED)
    keys = ("task", "submitter", "accuracy_dict", "performance_dict", "repeat_query")
    yield "imported_result", "Offline", without_prose(result.values(*keys))


CASES = [trees, imports]
