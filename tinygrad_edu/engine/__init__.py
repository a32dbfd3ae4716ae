"""The engine. To understand it, read ops/op.py, then tensor.py, graph.py and walk.py here."""
