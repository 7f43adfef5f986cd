import pytest

RECIPE = """
provides: measured
parameters:
  size: {type: int}
  note: {default: none}
  sizes: {type: list, default: []}
  token: {default: null}
needs: {base: base}
"""
PROGRAM = """
if str(request["size"]) == os.environ.get("CRASH"):
    os.kill(os.getpid(), 11)
if os.environ.get("GATE"):
    wait_for(os.environ["GATE"])
if request["size"]:
    result = {"double": 2 * request["size"], "gpus": os.environ.get("CUDA_VISIBLE_DEVICES")}
    result |= {"job": os.environ.get("SLURM_JOB_ID"), "key": len(os.getenv("AXS_SECRET_TOKEN", ""))}
    result["cpus"] = os.environ.get("SRUN_CPUS_PER_TASK")
"""


@pytest.fixture(autouse=True)
def recipes(axs):
    axs("work_collection")
    axs.recipe("base", "provides: base", "result['ok'] = 1 / int(os.environ.get('BASE', 1))")
    axs.recipe("measure", RECIPE, PROGRAM)
