"""`doctor` says what works here, and the least privileges that the manual names are enough."""

import json
import os
import platform

import pytest

from harness.lab import AS_NOBODY, NOBODY, after_mount

HOST_CHECKS = {"privileges", "bpf", "uprobes", "process_events"}


def diagnose(lab, *arguments, status=0, prefix=(), **options):
    child = lab.start(*prefix, lab.public_program, "doctor", "--json", *arguments, **options)
    assert child.wait() == status, child.stdout.text
    diagnosis = json.loads(child.stdout.whole())
    assert diagnosis["ok"] is (status == 0)
    return diagnosis


def results(diagnosis):
    return {check["name"]: check["result"] for check in diagnosis["checks"]}


def rows_of(diagnosis, path):
    (library,) = [each for each in diagnosis["libraries"] if each["path"] == str(path.resolve())]
    return library, {row["symbol"]: row for row in library["rows"]}


def for_locked_memory():
    """Until Linux 5.11, BPF maps count against a limit that the tracer must be able to raise."""
    if platform.release().startswith("5.10."):
        return ["sys_resource"]
    return ["ipc_lock"] if os.environ.get("MSLEAKS_BACKEND") == "perf" else []


def with_capabilities(*names):
    listed = ",".join(f"+{name}" for name in names)
    return (*AS_NOBODY, f"--inh-caps={listed}", f"--ambient-caps={listed}")


@pytest.mark.parametrize("hal", ["protected", "950"])
def test_each_row_of_a_running_jobs_libraries_is_explained(lab, hal):
    libraries = lab.install(hal=hal)
    diagnosis = diagnose(lab, "-p", lab.job(libraries=libraries).pid)

    assert {results(diagnosis)[name] for name in HOST_CHECKS} == {"ok"}
    library, rows = rows_of(diagnosis, libraries / "libascend_hal.so")
    assert library["in_use"] is True
    on_arm64 = platform.machine() == "aarch64"
    by_return = not on_arm64 and results(diagnosis)["return_probes"] == "ok"
    for row in (rows["halMemAlloc"], rows["halMemFree"]):
        assert row["route"] == ("return_probe" if by_return else "exits")
        assert row["cheap"] is (by_return or on_arm64)

    _, rows = rows_of(diagnosis, libraries / "libms_tools_ext.so")
    assert (rows["mstxMarkA"]["found"], rows["mstxDomainMarkA"]["found"]) == (True, False)


def test_without_privilege_it_fails_and_names_what_is_missing(lab):
    child = lab.run_as_nobody("doctor")

    assert child.wait() == 1
    failed = [line for line in child.stdout.whole().splitlines() if line.startswith("failed")]
    assert {line.split()[1] for line in failed} == HOST_CHECKS
    assert all("sudo" in line for line in failed)
    assert "CAP_SYS_ADMIN" in failed[0]


def test_a_process_without_the_libraries_fails(lab):
    diagnosis = diagnose(lab, "-p", lab.job("late_loader").pid, status=1)

    assert [name for name, result in results(diagnosis).items() if result == "failed"] == [
        "libraries"
    ]


def test_npus_and_libraries_on_the_search_path_are_found(lab):
    nodes = lab.folder("dev")
    for name in ("davinci0", "davinci1", "davinci_manager"):
        (nodes / name).touch()
    prefix = after_mount("--bind", nodes, "/dev")
    diagnosis = diagnose(lab, prefix=prefix, libraries=lab.libraries)

    (npus,) = [check for check in diagnosis["checks"] if check["name"] == "npus"]
    assert npus["result"] == "ok" and npus["detail"].startswith("2 in /dev")
    library, rows = rows_of(diagnosis, lab.libraries / "libruntime.so")
    assert library["in_use"] is False and rows["rtKernelLaunch"]["found"] is True


@pytest.mark.parametrize(
    "owner, capabilities",
    [(AS_NOBODY, ["sys_admin"]), ((), ["sys_admin", "sys_ptrace", "dac_read_search"])],
    ids=["own-job", "anothers-job"],
)
def test_the_least_capabilities_are_enough(lab, owner, capabilities):
    job = lab.job(prefix=owner)
    tracer = lab.attach(
        job,
        prefix=with_capabilities(*capabilities, *for_locked_memory()),
        program=lab.public_program,
        folder=lab.folder("home", owner=NOBODY) / "results",
    )
    job.do("keep 4096")
    recorded = tracer.stop()

    recorded.assert_books_equal(job.counts)
    assert recorded.site_holding(4096)["native"][0]["function"] == "halMemAlloc"
