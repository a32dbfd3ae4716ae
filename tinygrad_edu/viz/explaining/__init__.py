"""Explaining: the backward pass as steps of the chain rule, in text and in HTML."""
