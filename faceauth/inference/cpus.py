"""How many cores this process may really use."""

import math
import os
from collections.abc import Iterator
from pathlib import Path


def usable_cpus(root: Path = Path("/")) -> int:
    """The smaller of the affinity mask and the container's CPU quota."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min([visible or 1, *(math.floor(quota) for quota in _quotas(root))]))


def bound_blas_threads() -> None:
    """NumPy and OpenCV each start a thread for every core of the host as they load, quota or not."""
    if usable_cpus() < (os.cpu_count() or 1):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", str(usable_cpus()))


def _quotas(root: Path) -> Iterator[float]:
    """Every limit from this process's control group up, in cgroup v2 and v1."""
    mount = root / "sys/fs/cgroup"
    for line in _read(root / "proc/self/cgroup").splitlines():
        own = Path(line.split(":", 2)[2].lstrip("/"))
        for group in (own, *own.parents):
            v1 = mount / "cpu" / group
            limit = _read(mount / group / "cpu.max").split() or [
                _read(v1 / "cpu.cfs_quota_us"),
                _read(v1 / "cpu.cfs_period_us"),
            ]
            if limit[0].isdigit():
                yield int(limit[0]) / int(limit[1])


def _read(path: Path) -> str:
    return path.read_text().strip() if path.is_file() else ""
