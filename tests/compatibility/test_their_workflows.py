"""axs2mlperf's image classification and its submitter, under each tool, on stand-in data.

They need $AXS_TEST_KRAI_AXS, $AXS_TEST_AXS2MLPERF and $AXS_TEST_INFERENCE, and install packages.
"""

import json
import shutil
import subprocess
import sys

from krai import PYTHON, attach_axs2mlperf, pair
from support import outside_checkout, write

# A model that names an image's strongest colour, and 20 images of one colour each.
STAND_INS = """
import numpy, onnx.parser, onnx.numpy_helper, PIL.Image
model = onnx.parser.parse_model('''<ir_version: 8, opset_import: ["" : 13]>
    colours (float[N, 3, 224, 224] image) => (float[N, 1001] logits) {
        means = ReduceMean <axes = [2, 3], keepdims = 0> (image)
        logits = MatMul(means, weights)
    }''')
# Their program takes class 0 for the background.
weights = onnx.numpy_helper.from_array(numpy.eye(3, 1001, 1, dtype="float32"), "weights")
model.graph.initializer.append(weights)
onnx.save(model, "model/model.onnx")
for n in range(20):
    image = PIL.Image.new("RGB", (256, 256), ("red", "lime", "blue")[n % 3])
    image.save(f"images/ILSVRC2012_val_{n + 1:08}.JPEG")
"""
MODEL = {
    "tags": ["downloaded", "onnx_model"],
    "model_name": "resnet50",
    "file_name": "model.onnx",
    "dataset_name": "imagenet",
    "normalize_symmetric": "None",
    "subtract_mean_bool": "True",
    "given_channel_means": "[123.68, 116.78, 103.94]",
    "retrained": False,
    **dict.fromkeys(
        ["input_data_types", "weight_data_types", "weight_transformations", "url"], "-"
    ),
}
RUN = "loadgen_output,task=image_classification,framework=onnxrt,loadgen_scenario=SingleStream"


def furnish(axs):
    attach_axs2mlperf(axs)
    axs.entry("model", MODEL)
    axs.entry("images", {"tags": ["extracted", "imagenet"]})
    axs.entry("labels", {"tags": ["extracted", "imagenet_annotation"]})
    labels = (f"ILSVRC2012_val_{n + 1:08}.JPEG {n % 3 if n < 17 else 9}\n" for n in range(20))
    write(axs.work / "labels/extracted/val.txt", "".join(labels))
    description = {"data": {"system_type": "edge"}, "sut": "box"}
    axs.entry("box", {"tags": ["sut_description"]} | description)

    files = axs(".git.dig", "known_repositories.mlperf_inference_git.contained_files")
    repository = {"tags": ["git_repo"], "repo_name": "mlperf_inference_git"}
    axs.entry("inference", repository | {"contained_files": files})
    for folder in ("loadgen", "tools", "vision", "compliance"):
        (axs.work / "inference" / folder).symlink_to(
            outside_checkout("AXS_TEST_INFERENCE") / folder
        )
    tool = {"tags": ["shell_tool", "can_python"], "desired_python_version": PYTHON}
    tool |= {"_parent_entries": [["^", "byname", "shell"]], "major_dot_minor": PYTHON}
    axs.entry("python", tool | {"tool_path": sys.executable})

    for name in ("numpy", "pint", "tabulate", "pillow", "onnxruntime", "mlperf_loadgen", "onnx"):
        package = axs.get(f"python_package,package_name={name}", "abs_packages_dir")
    pillow = axs.get("python_package,package_name=pillow", "abs_packages_dir")
    paths = {"PYTHONPATH": f"{package}:{pillow}"}
    subprocess.run([sys.executable, "-c", STAND_INS], cwd=axs.work, env=paths, check=True)


def test_image_classification_is_scored_and_laid_out_as_under_their_axs(tmp_path):
    ours, theirs = pair(tmp_path.resolve())
    for variable in ("AXS_OFFLINE", "PIP_NO_INDEX"):
        del ours.env[variable]
    outside_checkout("AXS_TEST_INFERENCE")
    furnish(ours)
    run = f"{RUN},loadgen_mode=AccuracyOnly,sut_name=box"

    # Their run is scored here with nothing more attached.
    theirs.run("byquery", f"{run},maker=theirs")
    assert ours.get(f"{run},maker=theirs", "accuracy") == 85.0
    shutil.rmtree(ours.path(f"{run},maker=theirs"))
    ours("byname", "pillow_imagenet_cropped_resized_to_sq.224_first.20_images", ",", "remove")

    ours("byquery", f"krai_collections,path={outside_checkout('AXS_TEST_KRAI_AXS')}")
    assert ours.get(f"{run},execution_device=cpu", "accuracy") == 85.0
    assert ours.get(run, "supported_execution_providers") == ["CPUExecutionProvider"]

    sizes = {"loadgen_dataset_size": 20, "loadgen_query_count": 64, "loadgen_min_duration_s": 1}
    options = ["--program_name=image_classification_using_onnxrt_loadgen", "--sut_name=box"]
    options += ["--scenarios,=SingleStream,Offline", "--infer_from_ss+", "--model_name=resnet50"]
    # The submitter looks for these two in the program's entry, which does not have them.
    options += ["--task=image_classification", "--experiment_tags,=loadgen_output"]
    options += [f"---extra_common_attributes={json.dumps(sizes)}"]
    trees = []
    for number, tool in enumerate((ours, theirs)):
        tool.run(
            "byname", "submitter", ",", "lay_out", *options, f"--submission_entry_name=s{number}"
        )
        tree = ours.work / f"s{number}/submitted_tree"
        trees.append({str(path.relative_to(tree)) for path in tree.rglob("*")})
        report = tree / "open/Krai/results/box/resnet50/offline/accuracy/accuracy.txt"
        assert "accuracy=85.000%" in report.read_text()
    assert trees[0] == trees[1]
