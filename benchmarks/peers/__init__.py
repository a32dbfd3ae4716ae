"""Each peer's `build(problem)` gives `step()`, which trains once and returns the loss, and `gradients()`, which
returns that step's gradients. It gives None for a problem that the peer does not take part in."""

# name: (the module here, the package that must be installed)
PEERS = {
    "tinygrad_edu": ("eager", "tinygrad_edu"),
    "compiled": ("compiled", "tinygrad_edu"),
    "PyTorch": ("eager", "torch"),
    "torch.compile": ("compiled", "torch"),
    "JAX jit": ("with_jax", "jax"),
    "autograd": ("with_autograd", "autograd"),
    "MyGrad": ("with_mygrad", "mygrad"),
    "micrograd": ("with_micrograd", "micrograd"),
    "NumPy by hand": ("by_hand", "numpy"),
}
