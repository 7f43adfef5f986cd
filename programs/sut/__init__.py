"""The torch system under test: continuous batching over a transformers model's weights."""

import os

# oneDNN and torch each keep a kernel for the last 1024 shapes, and a packed batch seldom repeats
# one. That grows by hundreds of MB over a run. A step needs few, and fewer are no slower.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "128")
