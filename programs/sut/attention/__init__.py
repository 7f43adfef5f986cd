"""Attention for a batch that is packed into one row of tokens: first decodes, then prompt chunks.

Shapes: T tokens, S sequences, H key-value heads, G query heads per key-value head, D head size.
"""
