"""What is only about PyTorch's names: the modules that its programs import, and the answers to "is there a GPU?"

`import tinygrad_edu` runs this file, so it imports nothing.
"""
