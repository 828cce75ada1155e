"""Ends the processes whose ids it reads, and their descendants, once its input is closed.

That happens however its parent ends, even by a kill or by Windows' TerminateProcess, which leave
the parent no chance to clear up.
"""

import signal
import sys
import threading
from contextlib import suppress

import psutil

_GRACE_SECONDS = 5


def main() -> None:
    for stop in ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP"):
        signal.signal(getattr(signal, stop, signal.SIGINT), signal.SIG_IGN)
    family: set[psutil.Process] = set()

    def read() -> None:
        for line in sys.stdin:
            with suppress(psutil.Error):
                family.add(psutil.Process(int(line)))

    def gather() -> list[psutil.Process]:
        """Often, because a process whose parent has died can no longer be found through it."""
        found: set[psutil.Process] = set()
        for process in family.copy():
            if not process.is_running():
                family.discard(process)
            elif process not in found:
                with suppress(psutil.Error):
                    found.update(process.children(recursive=True))
        family.update(found)
        return list(family)

    reader = threading.Thread(target=read)
    reader.start()
    while reader.is_alive():
        reader.join(2)
        gather()
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in gather():
            with suppress(psutil.Error):
                end(process)
        psutil.wait_procs(family, timeout=_GRACE_SECONDS)


if __name__ == "__main__":
    main()
