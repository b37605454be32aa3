"""The job on the stand-in torch_npu: see tests/workloads/pool."""

import shutil
import tempfile

from . import build
from .job import Job

COUNTS = ("allocations", "frees", "unmatched_frees", "live_blocks", "live_bytes", "peak_bytes")


def pool_libraries(lab, variant="gcc-new"):
    """A search path with a private copy of that libtorch_npu.so."""
    folder = tempfile.mkdtemp(prefix=variant, dir=lab.path)
    shutil.copytree(build.STANDINS / "torch_npu" / variant, folder, dirs_exist_ok=True)
    return f"{folder}:{lab.libraries}"


def pool_job(lab, variant="gcc-new", **environment):
    libraries = pool_libraries(lab, variant)
    return Job(lab.start(lab.workload("pool"), libraries=libraries, environment=environment))


def own_pool(job, layer="pta", device=0):
    (pool,) = [p for p in job.counts["pools"] if (p["layer"], p["device"]) == (layer, device)]
    return pool


def route_of(summary, job):
    routes = [each["pool_route"] for each in summary["processes"] if each["pid"] == job.pid]
    return routes[-1] if routes else None


def notices_about(summary, job):
    return [notice for notice in summary["notices"] if f"process {job.pid}" in str(notice)]


def assert_pools_equal(results, job, driver_ids=None):
    """Every pool's book against the job's own counts and totals."""
    assert job.counts["pools"], "the workload did nothing"
    for pool in job.counts["pools"]:
        device = driver_ids[pool["device"]] if driver_ids else pool["device"]
        (book,) = [b for b in results.books(job.pid, pool["layer"]) if b["device"] == device]

        assert {key: book[key] for key in COUNTS} == {key: pool[key] for key in COUNTS}
        assert book["reserved_bytes"] == pool["reserved"]
        assert book["awaiting_bytes"] == pool["active"] - pool["allocated"]
        assert book["cached_bytes"] == pool["reserved"] - pool["active"]
        assert (book["disagreements"], book["inconsistencies"]) == (0, 0)
