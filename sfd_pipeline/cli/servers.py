"""Servers that cannot outlive the process that started them."""

import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sfd_pipeline.tracking.links import HOST


def answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def running(
    commands: Mapping[str, list[str]], environment: Mapping[str, str], logs: Path
) -> Iterator[dict[str, subprocess.Popen]]:
    """Run each Python module; each ends, with its children, when this block or process does."""
    logs.mkdir(exist_ok=True)
    guard = [sys.executable, "-m", "sfd_pipeline.cli.guard"]
    with subprocess.Popen(guard, stdin=subprocess.PIPE, bufsize=0) as guardian:
        assert guardian.stdin
        servers = {}
        for name, arguments in commands.items():
            with (logs / f"{name}.log").open("wb") as log:
                servers[name] = subprocess.Popen(
                    [sys.executable, "-m", *arguments],
                    env=environment,
                    cwd=logs,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            guardian.stdin.write(b"%d\n" % servers[name].pid)
        yield servers
