"""Attention for a batch that is packed into one row of tokens: first decodes, then prompt chunks.

T tokens, S sequences, H key-value heads, G query heads for each of those, D head size.
"""
