"""--metrics, as far as a real Prometheus."""

import json
import re
import socket
import subprocess
import time
import urllib.parse
import urllib.request

import pytest

from harness import build
from harness.child import poll
from harness.job import Job
from harness.lab import AS_NOBODY, NOBODY
from harness.metrics import DEPLOY, prometheus_program, promtool, values
from harness.pools import own_pool, pool_job

pytestmark = pytest.mark.host_only

MIB = 1 << 20
FAST = ("--interval", "100ms", "--format", "none")
NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return "127.0.0.1:%d" % probe.getsockname()[1]


def start_prometheus(lab, textfiles):
    """Return a function that asks it a query. The exporter is not root."""
    exporter, server = free_address(), free_address()
    copy = lab.path / "node-exporter"
    copy.write_bytes(prometheus_program("prometheus-node-exporter").read_bytes())
    copy.chmod(0o755)
    flags = ("--collector.disable-defaults", "--collector.textfile")
    flags += (f"--collector.textfile.directory={textfiles}", f"--web.listen-address={exporter}")
    lab.start(*AS_NOBODY, copy, *flags).stderr.expect("Listening on")
    settings = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(DEPLOY / "alerts.yml")],
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}],
    }
    (lab.path / "prometheus.yml").write_text(json.dumps(settings))
    flags = ("--config.file=prometheus.yml", "--storage.tsdb.path=tsdb")
    child = lab.start(prometheus_program("prometheus"), *flags, f"--web.listen-address={server}")
    child.stderr.expect("ready to receive web requests")

    def ask(query):
        url = f"http://{server}/api/v1/query?" + urllib.parse.urlencode({"query": query})
        with NO_PROXY.open(url) as answer:
            return [
                (s["metric"], float(s["value"][1])) for s in json.load(answer)["data"]["result"]
            ]

    return ask


def until_file(path, condition):
    return poll(lambda: condition(text := path.read_text()) and text, "the metrics")


def test_prometheus_shows_the_leaking_rank_its_line_and_its_oom(lab):
    textfiles = lab.folder("textfiles")
    ask = start_prometheus(lab, textfiles)
    healthy, leaking = (
        Job(lab.start(lab.workload("job"), libraries=lab.libraries, environment={"RANK": rank}))
        for rank in "01"
    )
    tracer = lab.attach(healthy, leaking, flags=("--metrics", textfiles / "a.prom", *FAST))
    lab.attach(lab.job(), flags=("--metrics", textfiles / "b.prom", *FAST))
    healthy.do(f"hold 4 {MIB}")
    line = leaking.do("keep 4096")

    def step_and_ask(query):
        healthy.do(f"hold 8 {MIB}", "release 8")
        leaking.do("keep 65536")
        return ask(query)

    alerts = 'ALERTS{alertname="NpuMemoryKeepsGrowing", rank="%d"}'
    poll(lambda: step_and_ask(alerts % 1) and not ask(alerts % 0), "the alert to be pending")
    growing = 'msleaks_line_growth_bytes_per_second{line=~"keep_directly.*"}'
    ((labels, _),) = poll(lambda: step_and_ask(growing), "the line")
    assert (labels["pid"], labels["line"]) == (str(leaking.pid), f"keep_directly stacks.c:{line}")
    promtool("check", "metrics", text=(textfiles / "a.prom").read_text())

    for job in healthy, leaking:
        (book,) = job.counts["books"]
        for name in "live_bytes", "peak_bytes":
            query = f'msleaks_{name}{{pid="{job.pid}"}} == {book[name]}'
            poll(lambda: ask(query), query)
    leaking.do("run-out-of-memory")
    tracer.stop()
    poll(lambda: ask('ALERTS{alertname="NpuOutOfMemory", alertstate="firing"}'), "the OOM's alert")
    assert [value for _, value in ask("node_textfile_scrape_error")] == [0]
    assert len(ask("msleaks_recording")) == 2


def test_the_rules_pass_their_tests_and_use_only_metrics_that_exist(lab):
    promtool("test", "rules", DEPLOY / "alerts_test.yml")
    path = lab.path / "m.prom"
    lab.attach(lab.job(), flags=("--metrics", path))
    used = set(re.findall(r"msleaks_\w+", (DEPLOY / "alerts.yml").read_text()))
    assert used <= set(re.findall(r"# TYPE (\w+)", path.read_text()))


def test_an_ended_process_leaves_its_counts_and_no_series(lab):
    path = lab.path / "m.prom"
    pool, job = pool_job(lab), lab.job()
    tracer = lab.attach(pool, job, flags=("--metrics", path, "--run-id", 'a"\\\n', *FAST))
    pool.do(f"tensor {3 * MIB}")
    job.do("hold 1 4096", "run-out-of-memory")
    until_file(path, lambda text: values(text, "live_bytes", pid=job.pid))
    job.exit()

    text = until_file(path, lambda text: values(text, "processes") == [1])
    promtool("check", "metrics", text=text)
    assert f'pid="{job.pid}"' not in text
    assert values(text, "ooms_total") == values(text, "device_ooms_total", device=0) == [1]
    assert values(text, "reserved_bytes", layer="pta") == [own_pool(pool)["reserved"]]
    assert values(text, "live_bytes", layer="pta") == [own_pool(pool)["allocated"]]
    assert values(text, "reserved_bytes", layer="hal") == []

    before = time.time()
    tracer.stop()
    text = path.read_text()
    assert (values(text, "recording"), values(text, "ooms_total")) == ([0], [1])
    assert "pid=" not in text
    assert before - 0.01 <= values(text, "last_update_timestamp_seconds")[0] <= time.time()


def test_a_folder_that_goes_away_does_not_end_the_recording(lab):
    folder, job = lab.folder("going"), lab.job()
    tracer = lab.attach(job, flags=("--metrics", folder / "m.prom", *FAST))
    with tracer.child.paused():
        subprocess.run(["rm", "-r", folder], check=True)
    tracer.child.stderr.expect("cannot write.*--metrics")
    job.do("hold 3 4096")
    tracer.stop().assert_books_equal(job.counts)


@pytest.mark.parametrize("path", ["missing/m.prom", "own", "own/", "link", "theirs/m.prom"])
def test_a_bad_path_is_refused_before_the_command_runs(lab, path):
    (lab.path / "kept").write_text("kept")
    (lab.path / "link").symlink_to("kept")
    (lab.path / "theirs").symlink_to(lab.folder("own"))
    subprocess.run(["chown", "-h", str(NOBODY), lab.path / "theirs"], check=True)

    child = lab.run_program("--metrics", path, "--", "touch", "ran")
    assert child.wait() != 0
    assert "--metrics" in child.stderr.whole() and "Tracing" not in child.stderr.text
    assert not (lab.path / "ran").exists() and not list((lab.path / "own").iterdir())
    assert (lab.path / "link").read_text() == "kept"


def test_systemd_accepts_the_unit(unprivileged_lab):
    unit = unprivileged_lab.path / "msleaks-bpf.service"
    text = (DEPLOY / unit.name).read_text()
    unit.write_text(text.replace("/usr/local/bin/msleaks-bpf", str(build.PROGRAM)))
    child = unprivileged_lab.start("systemd-analyze", "verify", unit)
    assert child.wait() == 0 and unit.name not in child.stderr.whole(), child.stderr.text
