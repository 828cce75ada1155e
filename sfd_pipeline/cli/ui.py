"""sfd ui"""

import os
import signal
import socket
import subprocess
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path

from sfd_core.errors import SfdError
from sfd_pipeline.cli.output import print_json, progress_bars, remark, say
from sfd_pipeline.cli.servers import answers, running
from sfd_pipeline.tracking.links import (
    DAGSTER_PORT,
    HOST,
    MLFLOW_PORT,
    dagster_url,
    has_server,
    mlflow_link,
)


def arguments(parser: ArgumentParser) -> None:
    """Start Dagster and MLflow on this machine, and retrain whenever the data set changes."""
    add = parser.add_argument
    add("dataset", nargs="?", type=Path, help="default: the one that was run last, else the demo")
    add("--dagster-port", type=int, default=DAGSTER_PORT, metavar="N", help="default: %(default)s")
    add("--mlflow-port", type=int, default=MLFLOW_PORT, metavar="N", help="default: %(default)s")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from filelock import Timeout

    from sfd_pipeline.orchestration.instance import open_instance
    from sfd_pipeline.orchestration.relink import relink
    from sfd_pipeline.store.home import Home
    from sfd_pipeline.tracking.connection import connect
    from sfd_pipeline.tracking.runs import experiment_id

    home = Home.resolve(args.home)
    store = home.dataset(args.dataset) if args.dataset else home.latest_dataset()
    ports = {"dagster": args.dagster_port} | ({} if has_server() else {"mlflow": args.mlflow_port})
    _check_ports(ports)
    with progress_bars() as progress:
        store.ensure_folder(progress)
    try:
        only_ui = home.lock("ui").acquire(timeout=0)
    except Timeout:
        raise SfdError(f"`sfd ui` is already running on {home.path}.") from None

    home.keep_ports(ports)
    runs = f"experiments/{experiment_id(home, store.name)}/runs"
    urls = {"dagster": dagster_url(home), "mlflow": mlflow_link(home, runs)}
    tracking_uri = connect(home).tracking_uri
    with open_instance(home) as instance:
        relink(instance, store)
        environment = {
            "DAGSTER_GRPC_TIMEOUT_SECONDS": "900",  # a tick reads what has newly arrived
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            **os.environ,
            "DAGSTER_HOME": instance.root_directory,
            "MLFLOW_TRACKING_URI": tracking_uri,
            "SFD_HOME": str(home.path),
            "SFD_DATASET": str(store.folder),
        }
    commands = {
        "dagster": ["dagster", "dev", "-m", "sfd_pipeline.definitions", "--log-level", "warning"],
        "mlflow": [
            *("mlflow", "server", "--workers", "1", "--no-serve-artifacts"),
            *("--backend-store-uri", tracking_uri),
            *("--default-artifact-root", home.artifacts.as_uri()),
        ],
    }
    commands = {
        name: [*commands[name], "--host", HOST, "--port", str(n)] for name, n in ports.items()
    }

    for stop in ("SIGINT", "SIGTERM", "SIGBREAK"):
        signal.signal(getattr(signal, stop, signal.SIGINT), signal.default_int_handler)
    logs = home.path / "logs"
    try:
        with only_ui, running(commands, environment, logs) as servers:
            remark("Starting...")
            while not all(map(answers, ports.values())):
                _watch(servers, logs)
            if args.json:
                print_json({**urls, "dataset": store.folder})
            else:
                say(f"Dagster: {urls['dagster']}", f"MLflow:  {urls['mlflow']}")
                say(f"Watching {store.folder}. Ctrl-C stops everything.")
            while True:
                _watch(servers, logs)
    except KeyboardInterrupt:
        return 0


def _check_ports(ports: Mapping[str, int]) -> None:
    for name, port in ports.items():
        if not 0 < port < 2**16 or list(ports.values()).count(port) > 1:
            raise SfdError(f"--{name}-port must be a port of its own, from 1 to 65535.")
        try:
            socket.create_server((HOST, port)).close()
        except OSError:
            raise SfdError(f"Port {port} is taken. Name another with --{name}-port.") from None


def _watch(servers: Mapping[str, subprocess.Popen], logs: Path) -> None:
    time.sleep(0.5)
    for name, server in servers.items():
        if server.poll() is not None:
            raise SfdError(f"The {name} server has stopped; see {logs / name}.log.")
