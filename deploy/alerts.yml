# Prometheus alert rules for --metrics. docs/monitoring.md says what to do about each.
groups:
  - name: msleaks-bpf
    rules:
      # A pool that is warming up also grows, but not for half an hour.
      - alert: NpuMemoryKeepsGrowing
        expr: msleaks_growth_bytes_per_second > 1024
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            Process {{ $labels.pid }} on {{ $labels.instance }} gains {{ $value | humanize1024 }}B
            a second in layer {{ $labels.layer }} of device {{ $labels.device }}

      - alert: NpuFillsWithinAnHour
        expr: >-
          msleaks_device_capacity_bytes - msleaks_device_live_bytes
          < 3600 * sum without (pid, rank, layer) (msleaks_growth_bytes_per_second{layer="hal"})
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Device {{ $labels.device }} on {{ $labels.instance }} fills within an hour

      - alert: NpuOutOfMemory
        expr: increase(msleaks_ooms_total[10m]) > 0
        labels:
          severity: critical
        annotations:
          summary: A job on {{ $labels.instance }} was refused memory

      - alert: NpuJobKilledForHostMemory
        expr: increase(msleaks_oom_kills_total[10m]) > 0
        labels:
          severity: critical
        annotations:
          summary: The kernel killed a job on {{ $labels.instance }} for want of host memory

      - alert: MsleaksLosesEvents
        expr: increase(msleaks_lost_events_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The tracer on {{ $labels.instance }} lost events, so its figures can be wrong

      - alert: MsleaksIsDead
        expr: >-
          time() - msleaks_last_update_timestamp_seconds > 120 + 3 * msleaks_update_interval_seconds
          and msleaks_recording == 1
        labels:
          severity: warning
        annotations:
          summary: The tracer on {{ $labels.instance }} has stopped writing {{ $labels.tracer }}
