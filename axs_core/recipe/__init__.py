"""Reads recipes into typed data, and interprets queries by a recipe's parameters."""
