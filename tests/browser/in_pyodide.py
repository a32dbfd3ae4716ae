"""What a class does in a browser. test_pyodide.py runs this under Pyodide, which allows `await` at the top level."""

# ruff: noqa: E402, F704, PLE1142
import builtins
import json
import runpy
import sys
from pathlib import Path

import micropip

assert sys.platform == "emscripten"
wheels = {path.name.partition("-")[0]: f"emfs:{path.resolve()}" for path in Path("wheels").iterdir()}
ours = wheels.pop("tinygrad_edu")
del wheels["micropip"]
await micropip.install(list(wheels.values()), deps=False)
# Pyodide builds these itself, and npm does not carry them. So they are declared at Pyodide's versions, but left empty.
offered = json.loads(Path("pyodide-lock.json").read_text())["packages"]
for name in "matplotlib", "pillow", "safetensors":
    micropip.add_mock_package(name, offered[name]["version"], modules={})
await micropip.install(ours, index_urls=["emfs:/nowhere"])  # this fails if the wheel needs anything more

import tinygrad_edu as tg
from tinygrad_edu import testing

train, test = tg.datasets.digits().split(standardise=True)
model = tg.models.MLP(64, 32, 10)
optimizer = tg.optim.Adam(model.parameters(), lr=0.01)
batches = tg.utils.data.DataLoader(tg.utils.data.TensorDataset(*train), 64, shuffle=True)


@tg.compile
def step(X, y):
    optimizer.zero_grad()
    tg.nn.functional.cross_entropy(model(X), y).backward()
    optimizer.step()


for _ in range(3):
    for X, y in batches:
        step(X, y)
results = {"accuracy": (model(test.X).argmax(1) == test.y).float().mean().item(), "program": step.source}

x, y = tg.tensor(2.0), tg.tensor(1.0)
w = tg.tensor(0.5, requires_grad=True)
a = (w * x).sigmoid()
L = -(y * a.log() + (1 - y) * (1 - a).log())
results["explanation"] = str(tg.explain(L))
results["picture"] = tg.draw(L)._repr_mimebundle_()
derivation, program = tg.derive(L), {}
exec(str(derivation), program)
results["derived"] = float(program["gradients"](**derivation.arguments)[1]["w"])

total = w
for _ in range(5000):
    total = total + w
total.backward()
del total  # freeing a deep graph must not overflow the stack, which is small here
results["deep"] = w.grad.item()

results["right rules"] = tg.gradcheck(model, test.X[:2]).verdict
wrong = tg.Op("wrong", lambda x: x**2, [lambda grad, out, x: grad * x])
try:
    testing.gradient_test(wrong, testing.tensors(), examples=10, seed=0)()
except tg.autograd.GradcheckError as error:
    results["blamed"] = error.report.op

try:
    tg.datasets.corpus()
except ImportError as error:
    results["corpus"] = str(error)
assert "pydoc-data" in offered

shown = []
builtins.display = shown.append  # as in a notebook
sys.path.insert(0, "exercises")
for solution in sorted(Path("exercises/solutions").glob("*.py")):
    runpy.run_path(str(solution))
results["marks"] = [
    mark.verdict if mark.verdict == "right" else repr(mark) for mark in shown if hasattr(mark, "verdict")
]

Path("results.json").write_text(json.dumps(results))
