"""`compile`: trace a whole training step once, and replay it as straight-line NumPy.

scouting.py      which of the user's lines run, and what names they mention
surroundings.py  what those names lead to. A program is replayed only while all of that is as it was.
recording.py     every NumPy call that the step makes, as a list of lines
tuning.py        passes that make those lines faster
assembly.py      buffers for them, and their Python source
program.py       the guards, the tuned lines and the results, put together
compiled.py      the decorator, which chooses between replaying, tracing and running plainly
"""
