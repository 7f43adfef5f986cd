from axs_core.errors import UsageError

_PROVIDERS = {
    "cpu": "CPU",
    "gpu": "CUDA",
    "cuda": "CUDA",
    "tensorrt": "Tensorrt",
    "trt": "Tensorrt",
}


def choose_providers(num_gpus: str, execution_device: str | None = None) -> list[str]:
    if not execution_device:
        names = ["CPU"] if str(num_gpus) == "0" else ["CUDA", "CPU"]
    elif execution_device in _PROVIDERS:
        names = [_PROVIDERS[execution_device]]
    else:
        raise UsageError(f"execution_device must be one of {', '.join(_PROVIDERS)}")
    return [f"{name}ExecutionProvider" for name in names]


def count_gpus() -> str:
    """Return the count as a string, since the entries that inherit it compare it with strings."""
    import subprocess

    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    except OSError:
        listing = ""
    return str(sum(line.startswith("GPU ") for line in listing.splitlines()))
