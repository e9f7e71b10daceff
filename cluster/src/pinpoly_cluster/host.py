"""How the workers on one machine share its GPUs and cores."""

import errno
import itertools
import os
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from dask.system import CPU_COUNT


@dataclass(frozen=True)
class Place:
    """Where a worker runs."""

    host: str
    affinity: frozenset[int]
    cores: int
    """How many of the cores in `affinity` the cgroup's quota lets the worker use."""

    @staticmethod
    def here() -> "Place":
        return Place(socket.gethostname(), frozenset(os.sched_getaffinity(0)), CPU_COUNT)


def share_of_cores(worker: str, places: Mapping[str, Place]) -> int:
    """Workers on the same cores divide them evenly. The first by name get the remainder."""
    own = places[worker]
    peers = sorted(
        name
        for name, place in places.items()
        if place.host == own.host and not place.affinity.isdisjoint(own.affinity)
    )
    share, remainder = divmod(own.cores, len(peers))
    return max(1, share + (peers.index(worker) < remainder))


def visible_gpus() -> list[str]:
    """The visible GPUs, named as in CUDA_VISIBLE_DEVICES."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        # CUDA ends the list at the first name that is not a GPU's, such as -1.
        names = (name.strip() for name in chosen.split(","))
        return list(itertools.takewhile(lambda n: n.isdigit() or n[:4] in ("GPU-", "MIG-"), names))
    # By UUID, as nvidia-smi and CUDA number the cards differently.
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        return subprocess.check_output(
            query, stderr=subprocess.DEVNULL, text=True, timeout=60
        ).split()
    except (OSError, subprocess.SubprocessError):
        return []


@contextmanager
def claim_gpu(gpus: Sequence[str]) -> Iterator[str | None]:
    """Claims the GPU that the fewest workers on this machine have claimed.

    A claim is a name in Linux's abstract socket namespace. It needs no shared folder, and ends with
    its process, so the replacement of a dead worker finds that worker's GPU free.
    """
    if not gpus:
        yield None
        return
    with socket.socket(socket.AF_UNIX) as claim:
        for claims in itertools.count():
            for gpu in gpus:
                try:
                    claim.bind(f"\0pinpoly-cluster/{gpu}/{claims}")
                except OSError as error:
                    if error.errno != errno.EADDRINUSE:
                        raise
                else:
                    yield gpu
                    return
