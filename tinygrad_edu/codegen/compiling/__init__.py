"""`compile`: trace a whole training step once, and replay it as straight-line NumPy.

scouting.py      which of the user's lines run, and what names they mention
reach.py         what those names lead to
survey.py        a survey of all that. A program is replayed only while it is as it was.
inputs.py        the tensors in that survey, and the guards
recording.py     every NumPy call that the step makes, as a list of lines
results.py       where the step left its results
tuning.py        passes that make the lines faster
assembly.py      buffers for the lines, and their Python source
program.py       all of that, put together
compiled.py      the decorator, which chooses between replaying, tracing and running plainly
"""
