"""Runs a command, and writes its exit status, CPU seconds, wall seconds and peak bytes to a file.

A child's peak memory starts from that of the process that spawns it, so this one stays tiny.
"""

import os
import sys
import time

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    wall = time.perf_counter() - start
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(report, "w") as file:  # noqa: PTH123  (pathlib would add to every peak)
        print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, wall, peak, file=file)
