# Input for `promtool test rules`.
rule_files: [../../../deploy/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: an overlap counts once, outlasts a replica, and ends when it is marked
    interval: 1m
    input_series:
      - {series: 'atmostone_overlaps{instance="a"}', values: 0x9 2x4 stale}
      - {series: 'atmostone_overlaps{instance="b"}', values: 0x9 2x19 0x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: AtmostoneOverlap}
      - eval_time: 25m
        alertname: AtmostoneOverlap
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A stateful pod ran twice, or may have.
              description: >-
                2 pod(s) were replaced while their old machine was still on. Their data may be
                damaged. "kubectl atmostone history" has the names and the times.
              runbook_url: docs/alerts.md#atmostoneoverlap
      - {eval_time: 31m, alertname: AtmostoneOverlap}

  - name: a taint that stays, but not one that is lifted soon
    interval: 1m
    input_series:
      - {series: 'atmostone_out_of_service_ready_nodes', values: 1x5 0x3 1x19 0x10}
    alert_rule_test:
      - {eval_time: 15m, alertname: AtmostoneTaintLeftOn}
      - eval_time: 21m
        alertname: AtmostoneTaintLeftOn
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A Ready node still has the out-of-service taint.
              description: >-
                1 node(s) are back and still tainted. They take no pods, and any pod that tolerates
                the taint counts as stopped the moment that its node becomes unreachable.
              runbook_url: docs/alerts.md#atmostonetaintlefton
      - {eval_time: 31m, alertname: AtmostoneTaintLeftOn}

  - name: a history that stays broken, but not one failure
    interval: 1m
    input_series:
      - {series: 'atmostone_history_failures_total{task="writing"}', values: 0x4 1x60}
      - {series: 'atmostone_history_failures_total{task="following"}', values: 0x9 6+6x29 180x20}
    alert_rule_test:
      - {eval_time: 21m, alertname: AtmostoneHistoryFailing}
      - eval_time: 26m
        alertname: AtmostoneHistoryFailing
        exp_alerts:
          - exp_labels: {severity: warning, task: following}
            exp_annotations:
              summary: atmostone cannot keep its history.
              description: >-
                The task "following" has been failing for 15 minutes. No answer is affected, but an
                overlap may go unreported.
              runbook_url: docs/alerts.md#atmostonehistoryfailing
      - {eval_time: 50m, alertname: AtmostoneHistoryFailing}
