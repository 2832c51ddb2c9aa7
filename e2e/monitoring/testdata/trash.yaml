# Input for `promtool test rules`.
rule_files: [../../../deploy/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a disk counts once for all replicas, until it is restored or acknowledged
    interval: 1m
    input_series:
      - {series: 'atmostone_trash_volumes{instance="a"}', values: 40x40}
      - {series: 'atmostone_trash_unacknowledged_volumes{instance="a"}', values: 0x9 2x19 0x10}
      - {series: 'atmostone_trash_unacknowledged_volumes{instance="b"}', values: 0x9 2x19 0x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: AtmostoneDiskInTrash}
      - eval_time: 10m
        alertname: AtmostoneDiskInTrash
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A disk that was in use for over a day is in the trash, and nobody acknowledged its loss.
              description: >-
                2 such disk(s) can still be restored. "kubectl atmostone trash" has the names,
                and says when each will be purged.
              runbook_url: docs/alerts.md#atmostonediskintrash
      - {eval_time: 31m, alertname: AtmostoneDiskInTrash}

  - name: a claim that is tried ever more rarely, while the guard is down or failing, but not a short outage
    interval: 1m
    input_series:
      - series: 'apiserver_admission_webhook_rejection_count{cluster="down", name="trash.atmostone.io", error_type="calling_webhook_error"}'
        values: _x4 14 15 16x2 17x4 18x10 19x16 20x16 21x30
      - {series: 'atmostone_trash_failures_total{cluster="failing", task="keep"}', values: 0x3 14 15 16x2 17x4 18x10 19x16 20x16 21x30}
      - series: 'apiserver_admission_webhook_rejection_count{cluster="restarted", name="trash.atmostone.io", error_type="calling_webhook_error"}'
        values: _x4 14 15x80
      - series: 'apiserver_admission_webhook_rejection_count{cluster="other", name="force-delete.atmostone.io", error_type="calling_webhook_error"}'
        values: 0+1x90
    alert_rule_test:
      - {eval_time: 28m, alertname: AtmostoneClaimsWaiting}
      - eval_time: 30m
        alertname: AtmostoneClaimsWaiting
        exp_alerts: &waiting
          - exp_labels: {severity: warning, cluster: down}
            exp_annotations: &words
              summary: Deleted PVCs are waiting for atmostone.
              description: >-
                The guard is down, or cannot put their disks into the trash. They stay Terminating, and so
                do their namespaces.
              runbook_url: docs/alerts.md#atmostoneclaimswaiting
          - {exp_labels: {severity: warning, cluster: failing}, exp_annotations: *words}
      - {eval_time: 58m, alertname: AtmostoneClaimsWaiting, exp_alerts: *waiting}
      - {eval_time: 85m, alertname: AtmostoneClaimsWaiting}

  - name: a sweep that keeps failing, but not one that fails once
    interval: 1m
    input_series:
      - {series: 'atmostone_trash_failures_total{task="sweep"}', values: 0x2 1x20 1+1x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: AtmostoneSweepFailing}
      - eval_time: 45m
        alertname: AtmostoneSweepFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: atmostone cannot sweep its trash.
              description: Disks stay past their time, and AtmostoneDiskInTrash may not fire.
              runbook_url: docs/alerts.md#atmostonesweepfailing
