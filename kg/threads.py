"""How many threads the numerical libraries may use.

Left alone they count the machine's cores, and in a container with a share of them their threads
spend that share in waiting for one another.
"""

import os
import sys


def thread_limit() -> int | None:
    """OMP_NUM_THREADS, or what affinity and a CPU quota allow. None if that is every core."""
    import joblib  # `segue --help` need not wait for it.

    if chosen := _chosen():
        return chosen
    allowed = joblib.cpu_count()
    return allowed if allowed < (os.cpu_count() or 1) else None


def limit_threads() -> None:
    """Hold torch, OpenMP and BLAS to the limit, whether they are loaded yet or not."""
    if _chosen() or not (limit := thread_limit()):
        return
    from threadpoolctl import threadpool_limits

    os.environ["OMP_NUM_THREADS"] = str(limit)
    threadpool_limits(limit, "blas")
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(min(limit, torch.get_num_threads()))


def _chosen() -> int:
    """OpenMP takes a list, with a number for each level of nesting, and ignores nonsense."""
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(first) if first.isdecimal() else 0
