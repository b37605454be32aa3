"""Gates decide the exit status, when recording and in `report`."""

import json

import pytest

MIB = 1 << 20
# From tests/workloads/train.c.
LEAK_PER_STEP = 4 * MIB
PEAK = 4 * 16 * MIB + 20 * LEAK_PER_STEP + 2 * MIB + 4 * 6 * MIB + 2 * MIB


def train(lab, *flags, through=()):
    command = [*through, lab.workload("train")]
    return lab.tracer("--format", "none", *flags, "--", *command, libraries=lab.libraries)


@pytest.fixture(scope="module")
def leaky(shared_lab):
    return train(shared_lab, "--fail-on", "leak,oom,loss").finish(status=3)


def test_a_leak_trips_the_gate_of_a_recording(leaky):
    gates = {gate["name"]: gate["result"] for gate in leaky.summary["gates"]}
    assert gates == {"leak": "tripped", "oom": "passed", "loss": "passed"}
    (finding,) = leaky.summary["findings"]
    (site,) = (site for site in leaky.summary["sites"] if site["verdict"] == "leak")
    assert (finding["sites"], site["bytes_per_step"]) == ([site["id"]], LEAK_PER_STEP)
    assert finding["line"].startswith("record_loss train.c:")
    assert "Gate leak tripped" in leaky.child.stderr.whole()


@pytest.mark.host_only
@pytest.mark.parametrize(
    "flags, status",
    [
        ((), 0),
        (("--fail-on", "oom,loss"), 0),
        (("--fail-on", "leak", "--view", "steps"), 3),
        (("--fail-on", "leak", "--steps", "1-3"), 1),
        (("--fail-on", "leak", "--pid", "1"), 1),
        (("--max-peak", f"hal={PEAK}"), 0),
        (("--max-peak", f"hal={PEAK - 1}"), 3),
        (("--max-peak", "pta=1G"), 1),
        (("--max-peak", "pta=1G,1M"), 3),
        (("--max-peak", "gpu=1G"), 2),
        (("--fail-on", "leaks"), 2),
    ],
)
def test_report_exits_by_its_gates(shared_lab, leaky, flags, status):
    child = shared_lab.run_program("report", leaky.folder, *flags)
    assert child.wait() == status, child.stderr.whole()


@pytest.mark.host_only
def test_an_accepted_site_passes_and_an_idle_rule_is_named(shared_lab, leaky):
    rules = shared_lab.path / "accepted.txt"
    site = leaky.summary["findings"][0]["sites"][0]
    rules.write_text(f"{site.upper()}  # known\n\nold.py:1\n", "utf-8-sig", newline="\r\n")
    flags = ("--fail-on", "leak", "--suppress", rules, "--json")
    child = shared_lab.run_program("report", leaky.folder, *flags)
    summary = json.loads(child.stdout.whole())
    assert (child.wait(), summary["findings"]) == (0, [])
    assert summary["suppressed_findings"][0]["sites"] == [site]
    assert f"matches no site: {rules}:3: old.py:1" in child.stderr.whole()


@pytest.mark.host_only
def test_capacity_says_when_the_device_fills(shared_lab, leaky):
    flags = ("--capacity", PEAK + 100 * LEAK_PER_STEP, "--json")
    summary = json.loads(shared_lab.run_program("report", leaky.folder, *flags).stdout.whole())
    assert [device["steps_until_full"] for device in summary["devices"]] == [100]


@pytest.mark.host_only
def test_a_bad_file_is_refused_before_the_command_runs(lab):
    (lab.path / "rules").write_text("train.py:eight\n")
    child = lab.run_program("--suppress", "rules", "--", "touch", "ran")
    assert child.wait() == 2
    assert "row 1" in child.stderr.whole()
    assert not (lab.path / "ran").exists()


@pytest.mark.host_only
def test_the_commands_own_status_comes_first(lab):
    tracer = train(lab, "--fail-on", "leak", through=("sh", "-c", '"$0"; exit 7'))
    assert tracer.finish(status=7).summary["gates"][0]["result"] == "tripped"


@pytest.mark.host_only
def test_ranks_are_side_by_side(lab):
    # A rank is read from /proc, so a full pipe keeps each job of a few milliseconds from exiting.
    held = '(head -c 65536 /dev/zero; RANK=$rank exec "$0") 2>&1 | (sleep 1; cat > /dev/null)'
    script = f"for rank in 0 1 2; do {held}; done"
    results = train(lab, through=("sh", "-c", script)).finish()
    assert "Ranks (hal)" in results.child.stderr.whole()
    assert len(results.summary["findings"]) == 1
    view = lab.run_program("report", results.folder, "--view", "ranks", "--device", 0, "--json")
    rows = json.loads(view.stdout.whole())["ranks"]
    figures = [(r["rank"], r["peak_bytes"], r["leak_bytes_per_step"], r["odd"]) for r in rows]
    assert figures == [(rank, PEAK, LEAK_PER_STEP, None) for rank in range(3)]
