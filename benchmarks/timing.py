"""Timing in a process of one's own, so that no peer inherits another's threads, caches or heap."""

import json
import os
import subprocess
import sys
import time


def times(work, seconds):
    """The µs that each call took, over this many seconds and after a fifth as long to warm up."""
    for duration in (seconds / 5, seconds):
        found, end = [], time.perf_counter() + duration
        while (start := time.perf_counter()) < end or len(found) < 3:
            work()
            found.append((time.perf_counter() - start) * 1e6)
    return found


def in_own_process(script, *args, threads=None):
    """Run a script, and return what it prints as JSON."""
    names = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
    environment = os.environ | dict.fromkeys(names, str(threads or os.cpu_count()))
    done = subprocess.run(
        [sys.executable, script, *map(str, args)], env=environment, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)
