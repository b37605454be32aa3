# promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a leak fires, and a warm-up does not
    interval: 1m
    input_series:
      - series: msleaks_growth_bytes_per_second{instance="a", pid="7", device="0", layer="pta"}
        values: 4096x40
      - series: msleaks_growth_bytes_per_second{instance="a", pid="8", device="1", layer="pta"}
        values: 1e9x10 0x30
    alert_rule_test:
      - {eval_time: 9m, alertname: NpuMemoryKeepsGrowing}
      - eval_time: 35m
        alertname: NpuMemoryKeepsGrowing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, pid: 7, device: 0, layer: pta}
            exp_annotations:
              summary: Process 7 on a gains 4kiB a second in layer pta of device 0

  - name: two processes fill a device together, and a pool is not counted twice
    interval: 1m
    input_series:
      - {series: 'msleaks_device_capacity_bytes{instance="a", device="0"}', values: 10000x20}
      - {series: 'msleaks_device_live_bytes{instance="a", device="0"}', values: 5000x20}
      - series: msleaks_growth_bytes_per_second{instance="a", pid="7", device="0", layer="hal"}
        values: 1x20
      - series: msleaks_growth_bytes_per_second{instance="a", pid="8", device="0", layer="hal"}
        values: 1x20
      - {series: 'msleaks_device_capacity_bytes{instance="a", device="1"}', values: 10000x20}
      - {series: 'msleaks_device_live_bytes{instance="a", device="1"}', values: 5000x20}
      - series: msleaks_growth_bytes_per_second{instance="a", pid="9", device="1", layer="hal"}
        values: 1x20
      - series: msleaks_growth_bytes_per_second{instance="a", pid="9", device="1", layer="pta"}
        values: 1x20
    alert_rule_test:
      - eval_time: 15m
        alertname: NpuFillsWithinAnHour
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, device: 0}
            exp_annotations: {summary: Device 0 on a fills within an hour}

  - name: a counter fires as it rises, and not as a new tracer resets it
    interval: 1m
    input_series:
      - {series: 'msleaks_ooms_total{instance="a"}', values: 0x4 1x20 0x10}
      - {series: 'msleaks_oom_kills_total{instance="b"}', values: 0x4 1x20 0x10}
      - {series: 'msleaks_lost_events_total{instance="c"}', values: 0x4 900x20 0x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: NpuOutOfMemory
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: A job on a was refused memory}
      - eval_time: 6m
        alertname: NpuJobKilledForHostMemory
        exp_alerts:
          - exp_labels: {severity: critical, instance: b}
            exp_annotations: {summary: The kernel killed a job on b for want of host memory}
      - eval_time: 6m
        alertname: MsleaksLosesEvents
        exp_alerts:
          - exp_labels: {severity: warning, instance: c}
            exp_annotations:
              summary: The tracer on c lost events, so its figures can be wrong
      - {eval_time: 30m, alertname: NpuOutOfMemory}
      - {eval_time: 30m, alertname: NpuJobKilledForHostMemory}
      - {eval_time: 30m, alertname: MsleaksLosesEvents}

  - name: a dead tracer fires, and a running or finished one does not
    interval: 1m
    input_series:
      - {series: 'msleaks_last_update_timestamp_seconds{instance="a", tracer="dead"}', values: 0x9}
      - {series: 'msleaks_update_interval_seconds{instance="a", tracer="dead"}', values: 10x9}
      - {series: 'msleaks_recording{instance="a", tracer="dead"}', values: 1x9}
      - {series: 'msleaks_last_update_timestamp_seconds{instance="a", tracer="done"}', values: 0x9}
      - {series: 'msleaks_update_interval_seconds{instance="a", tracer="done"}', values: 10x9}
      - {series: 'msleaks_recording{instance="a", tracer="done"}', values: 0x9}
      - {series: 'msleaks_last_update_timestamp_seconds{instance="a", tracer="on"}', values: 0+60x9}
      - {series: 'msleaks_update_interval_seconds{instance="a", tracer="on"}', values: 10x9}
      - {series: 'msleaks_recording{instance="a", tracer="on"}', values: 1x9}
    alert_rule_test:
      - {eval_time: 2m, alertname: MsleaksIsDead}
      - eval_time: 5m
        alertname: MsleaksIsDead
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tracer: dead}
            exp_annotations: {summary: The tracer on a has stopped writing dead}
