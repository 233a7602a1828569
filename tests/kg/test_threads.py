import os
import subprocess
import sys

import pytest

from kg.threads import thread_limit

CORES = os.cpu_count() or 1
LIMITS = {
    "affinity": "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
    "quota": """
QUOTA, exists, real_open = "/sys/fs/cgroup/cpu.max", os.path.exists, open
os.path.exists = lambda path: path == QUOTA or exists(path)
builtins.open = lambda path, *more, **named: (
    io.StringIO("100000 100000") if path == QUOTA else real_open(path, *more, **named)
)
""",
}
COUNT = """
import numpy, threadpoolctl
from kg import encoder, hub, runtime, threads
{early}
threads.limit_threads()
import scipy.linalg, torch
session = runtime.open_session(hub.model_file(encoder.REPO, "onnx/model.onnx"))
pools = [x["num_threads"] for x in threadpoolctl.threadpool_info() if x["user_api"] == "blas"]
print(session.get_session_options().intra_op_num_threads, torch.get_num_threads(), max(pools))
"""


@pytest.mark.skipif(sys.platform != "linux" or CORES < 2, reason="needs Linux and two cores")
@pytest.mark.parametrize(
    ("limit", "early"), [("affinity", ""), ("quota", ""), ("quota", "import torch")]
)
def test_every_library_keeps_to_the_cores_that_are_allowed(limit, early):
    code = f"import builtins, io, os\n{LIMITS[limit]}\n{COUNT.format(early=early)}"
    env = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    counts = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert counts.split() == ["1", "1", "1"]


@pytest.mark.parametrize(("given", "limit"), [("3", 3), ("4,2", 4), ("many", None), ("0", None)])
def test_the_operators_count_is_read_as_openmp_reads_it(monkeypatch, given, limit):
    monkeypatch.setattr("joblib.cpu_count", lambda: CORES)
    monkeypatch.setenv("OMP_NUM_THREADS", given)
    assert thread_limit() == limit
