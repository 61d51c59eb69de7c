"""The flags that make one command of several processes."""

import logging
import signal
from argparse import ArgumentParser, Namespace

from adsh_prg.errors import UserError
from adsh_prg.progress import logger


def add_flags(parser: ArgumentParser) -> None:
    hosts = parser.add_argument_group("several hosts")
    hosts.add_argument("--coordinator", metavar="HOST:PORT", help="the address of process 0")
    hosts.add_argument("--num-processes", type=int)
    hosts.add_argument("--process-id", type=int)
    hosts.add_argument("--cluster", choices=["slurm", "auto"], help="let JAX detect the above")
    hosts.add_argument(
        "--bind-address", metavar="HOST:PORT", help="where process 0 listens, if not there"
    )
    hosts.add_argument(
        "--peer-timeout", type=int, default=100, help="seconds until a silent peer counts as dead"
    )


def are_several(options: Namespace) -> bool:
    return any(getattr(options, name, None) for name in ("coordinator", "cluster"))


def join(options: Namespace) -> None:
    explicit = (options.coordinator, options.num_processes, options.process_id)
    if not options.cluster and explicit == (None, None, None):
        return
    if not options.cluster and None in explicit:
        raise UserError("--coordinator, --num-processes and --process-id go together")
    if options.coordinator and not options.coordinator.rpartition(":")[2].isdecimal():
        raise UserError(f"--coordinator must be HOST:PORT, not {options.coordinator!r}")
    from adsh_prg.parallel import cluster, stopping

    cluster.join(
        *explicit,
        detect=options.cluster,
        bind_address=options.bind_address,
        peer_timeout=options.peer_timeout,
    )
    signal.signal(signal.SIGINT, stopping.forward_to_sigterm)
    if not cluster.is_primary():
        logger.setLevel(logging.ERROR)
