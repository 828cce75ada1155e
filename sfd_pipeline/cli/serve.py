"""sfd serve"""

import os
import signal
import socket
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from sfd_core.errors import ModelError, SfdError
from sfd_pipeline.cli.choice import announce_champion, chosen_registry
from sfd_pipeline.cli.output import print_json, remark, say
from sfd_pipeline.tracking.links import HOST

if TYPE_CHECKING:
    from sfd_pipeline.service.bench import Bench
    from sfd_pipeline.store.home import Home

PORT = 8000
SHORTEST_TOKEN = 16
_FOLDER = "service"


def arguments(parser: ArgumentParser) -> None:
    """Give a test bench its verdicts over HTTP, record them, and show them on a page."""
    add = parser.add_argument
    add("owner", nargs="?", metavar="DATASET", help="whose champion judges: a folder or a name")
    add("--model", default="champion", metavar="FILE_OR_URI", help="default: the champion")
    add("--port", type=int, default=PORT, metavar="N", help="0: any; default: %(default)s")
    add("--host", default=HOST, metavar="ADDRESS", help="any but loopback needs SFD_TOKEN")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    import uvicorn

    from sfd_pipeline.service.access import is_loopback
    from sfd_pipeline.service.app import build_app
    from sfd_pipeline.service.posts import protocol_for

    token = os.environ.get("SFD_TOKEN", "").strip()
    if (token or not is_loopback(args.host)) and len(token) < SHORTEST_TOKEN:
        raise SfdError(
            f"Set SFD_TOKEN to a secret of at least {SHORTEST_TOKEN} characters. Without one, the "
            f"service listens on {HOST} only."
        )
    bench = _open_bench(args)
    config = uvicorn.Config(
        build_app(bench, token),
        log_level="warning",
        http=protocol_for(bench.stand),
        ws="none",
        timeout_keep_alive=600,  # a bench keeps its connection from one unit to the next
        timeout_graceful_shutdown=10,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _listen(args.host, args.port) as listener, suppress(KeyboardInterrupt):
        host = f"[{args.host}]" if ":" in args.host else args.host
        url, model = f"http://{host}:{listener.getsockname()[1]}", bench.model.in_use.model
        if args.json:
            print_json({"url": url, "model_id": model.model_id, "dataset": bench.name})
        else:
            say(f"Bench: {url}", f"Judging with model {model.model_id}. Ctrl-C stops it.")
        uvicorn.Server(config).run([listener])
    return 0


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise SfdError(f"Port {port} cannot be used: {error}. Name another with --port.") from None
    # Otherwise the end of each answer waits some 40 ms for the receipt of its beginning.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open_bench(args: Namespace) -> Bench:
    from sfd_pipeline.service.bench import Bench
    from sfd_pipeline.service.model import ServiceModel
    from sfd_pipeline.service.uploads import Uploads
    from sfd_pipeline.store.home import NO_DATASET, Home
    from sfd_pipeline.store.record import Record
    from sfd_pipeline.tracking.limits import LimitsInForce
    from sfd_pipeline.tracking.lookup import (
        CHAMPION,
        load_model,
        registered,
        registered_name,
        resolve_uri,
    )

    home, follows = Home.resolve(args.home), args.model == CHAMPION
    if follows:
        name = _champions_name(home, args.owner)
        announce_champion(name, asked=bool(args.owner))
        locate = partial(_champion, home, name)
    elif args.model.isdecimal():
        registry = chosen_registry(args)
        name, locate = registry.name, partial(str, registry.version(int(args.model)).source)
    else:
        known = registered(home, load_model(home, args.model).model_id)
        name, locate = known.name if known else NO_DATASET, partial(resolve_uri, home, args.model)
    # A model that is not taken from the registry keeps the limits that it was saved with.
    owner = name if follows or args.model.isdecimal() else registered_name(args.model)
    limits = LimitsInForce(home, owner) if owner else None
    store = home.named(name)
    if args.owner and args.owner != name:
        store = home.named(args.owner) or home.dataset(args.owner)
        if not follows:
            store.ensure_folder()
            name = store.name
    place = home.place(name)
    model = ServiceModel(home, place / _FOLDER, locate, limits, may_resume=follows)
    model.in_use.model.extractor.curves  # noqa: B018 (compiles the kernels before a unit waits)
    record = Record(place)
    record.add([])  # a record that cannot be written is reported now
    if not follows:
        remark(f"Verdicts are recorded under {name} in {home.path}.")
    folder = store.folder if store else None
    return Bench(home, name, folder, model, record, Uploads(place / _FOLDER / "recordings"))


def _champions_name(home: Home, wanted: str | None) -> str:
    """If MLflow is away, the choice is among the champions that the service has used before."""
    from sfd_pipeline.service.model import last_champion
    from sfd_pipeline.tracking.lookup import champions, choose_dataset

    used = [place.name for place in home.places() if last_champion(place / _FOLDER).exists()]
    try:
        names = list(champions(home))
    except Exception:
        if not used:
            raise
        names = used
    return choose_dataset(home, names or used, wanted)


def _champion(home: Home, name: str) -> str:
    from sfd_pipeline.tracking.lookup import champions

    if not (source := champions(home).get(name)):
        raise ModelError(f"{name} has no champion in MLflow.")
    return source
