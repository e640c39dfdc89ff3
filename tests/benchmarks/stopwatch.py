"""Run a command, and write its exit code, seconds and peak bytes to a file: `stopwatch.py FILE COMMAND...`.

It is a small process of its own because Linux counts a parent's memory in the peak of each child that it starts.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
seconds = time.perf_counter() - start
with open(report, "w") as stream:
    print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss * 1024, file=stream)
