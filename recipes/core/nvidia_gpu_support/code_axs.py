def count_gpus() -> str:
    """As text, which is what the entries that inherit it compare it with."""
    import subprocess

    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    except OSError:
        listing = ""
    return str(sum(line.startswith("GPU ") for line in listing.splitlines()))
