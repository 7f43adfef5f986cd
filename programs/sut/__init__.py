"""The torch system under test: continuous batching over a stock transformers model."""
