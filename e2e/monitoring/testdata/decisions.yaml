# Input for `promtool test rules`. Each alert fires when it should, and stays quiet when it should.
rule_files: [../../../deploy/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one override is enough, and a restart is not one
    interval: 1m
    input_series:
      - {series: 'atmostone_overrides_total{rule="force-delete"}', values: 0x9 1x19 0x20}
      - {series: 'atmostone_overrides_total{rule="volume"}', values: 7x50}
    alert_rule_test:
      - {eval_time: 9m, alertname: AtmostoneOverrideUsed}
      - eval_time: 10m
        alertname: AtmostoneOverrideUsed
        exp_alerts:
          - exp_labels: {severity: warning, rule: force-delete}
            exp_annotations:
              summary: Someone accepted a risk that atmostone would have refused.
              description: An acknowledgement overrode the rule force-delete in the last 15 minutes.
              runbook_url: docs/alerts.md#atmostoneoverrideused
      - {eval_time: 35m, alertname: AtmostoneOverrideUsed}

  - name: a first burst of denials, added up over the replicas
    interval: 1m
    input_series:
      - {series: 'atmostone_decisions_total{rule="finalizer", outcome="deny", dry_run="false", instance="a"}', values: _x20 6x40}
      - {series: 'atmostone_decisions_total{rule="finalizer", outcome="deny", dry_run="false", instance="b"}', values: _x25 6x35}
    alert_rule_test:
      - {eval_time: 24m, alertname: AtmostoneDenialsPilingUp}
      - eval_time: 26m
        alertname: AtmostoneDenialsPilingUp
        exp_alerts:
          - exp_labels: {severity: warning, rule: finalizer}
            exp_annotations:
              summary: atmostone keeps refusing requests.
              description: >-
                The rule finalizer refused about 12 requests in the
                last 15 minutes. Someone may be stuck, or a script may be retrying.
              runbook_url: docs/alerts.md#atmostonedenialspilingup
      - {eval_time: 45m, alertname: AtmostoneDenialsPilingUp}

  - name: a script that keeps retrying
    interval: 1m
    input_series:
      - {series: 'atmostone_decisions_total{rule="node", outcome="deny", dry_run="false"}', values: 1x29 2+2x30}
    alert_rule_test:
      - {eval_time: 29m, alertname: AtmostoneDenialsPilingUp}
      - eval_time: 50m
        alertname: AtmostoneDenialsPilingUp
        exp_alerts:
          - exp_labels: {severity: warning, rule: node}
            exp_annotations:
              summary: atmostone keeps refusing requests.
              description: >-
                The rule node refused about 30 requests in the
                last 15 minutes. Someone may be stuck, or a script may be retrying.
              runbook_url: docs/alerts.md#atmostonedenialspilingup

  - name: dry runs, audit mode and old denials after a gap in the scrapes do not pile up
    interval: 1m
    input_series:
      - {series: 'atmostone_decisions_total{rule="node", outcome="deny", dry_run="true"}', values: 0+9x70}
      - {series: 'atmostone_decisions_total{rule="node", outcome="would_deny", dry_run="false"}', values: 0+9x70}
      - {series: 'atmostone_decisions_total{rule="volume", outcome="deny", dry_run="false"}', values: 99x29 stale _x20 99x20}
    alert_rule_test:
      - {eval_time: 55m, alertname: AtmostoneDenialsPilingUp}

  - name: one refused controller is enough
    interval: 1m
    input_series:
      - {series: 'atmostone_automation_denials_total{rule="force-delete"}', values: 0x9 1x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: AtmostoneControllerDenied}
      - eval_time: 10m
        alertname: AtmostoneControllerDenied
        exp_alerts:
          - exp_labels: {severity: warning, rule: force-delete}
            exp_annotations:
              summary: atmostone refused a controller.
              description: >-
                The rule force-delete refused automation in the last 15 minutes. A controller
                cannot read the denial, so its work waits for a person.
              runbook_url: docs/alerts.md#atmostonecontrollerdenied
      - {eval_time: 30m, alertname: AtmostoneControllerDenied}

  - name: a log that stays stuck, but not one that is busy for a moment
    interval: 1m
    input_series:
      - {series: 'atmostone_log_queued_bytes{instance="a"}', values: 0x9 800x20 0x10}
      - {series: 'atmostone_log_queued_bytes{instance="b"}', values: 0x9 900000x2 0 700x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: AtmostoneLogStuck}
      - eval_time: 21m
        alertname: AtmostoneLogStuck
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Nothing reads atmostone's log.
              description: >-
                Log lines have been waiting on a for 10 minutes. The guard goes on
                deciding, but the lines are lost if it stops or its queue fills.
              runbook_url: docs/alerts.md#atmostonelogstuck
      - {eval_time: 40m, alertname: AtmostoneLogStuck}

  - name: lost log lines, also those lost before the first scrape
    interval: 1m
    input_series:
      - {series: 'atmostone_log_lines_lost_total{instance="a"}', values: 0x19 1x60}
      - {series: 'atmostone_log_lines_lost_total{instance="b"}', values: _x50 6x30}
    alert_rule_test:
      - {eval_time: 19m, alertname: AtmostoneLogLinesLost}
      - eval_time: 21m
        alertname: AtmostoneLogLinesLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: atmostone's audit trail has a gap.
              description: >-
                a dropped about 1 log line(s) in the last
                15 minutes, because its standard output was stuck, full or closed. No answer was affected.
              runbook_url: docs/alerts.md#atmostoneloglineslost
      - {eval_time: 40m, alertname: AtmostoneLogLinesLost}
      - eval_time: 52m
        alertname: AtmostoneLogLinesLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations:
              summary: atmostone's audit trail has a gap.
              description: >-
                b dropped about 6 log line(s) in the last
                15 minutes, because its standard output was stuck, full or closed. No answer was affected.
              runbook_url: docs/alerts.md#atmostoneloglineslost
      - {eval_time: 70m, alertname: AtmostoneLogLinesLost}

  - name: a refused claim, through the longest wait between the collector's tries
    interval: 1m
    input_series:
      - {series: 'atmostone_automation_denials_total{rule="volume"}', values: 0x9 1x16 2x60}
      - {series: 'atmostone_automation_denials_total{rule="node"}', values: 0+1x90}
    alert_rule_test:
      - {eval_time: 9m, alertname: AtmostoneClaimRefused}
      - eval_time: 26m
        alertname: AtmostoneClaimRefused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A controller is trying to delete a disk that atmostone guards.
              description: >-
                atmostone refused it in the last 30 minutes. A sync or a cleanup may be stuck, and waits
                for a person.
              runbook_url: docs/alerts.md#atmostoneclaimrefused
      - {eval_time: 60m, alertname: AtmostoneClaimRefused}

  - name: one failed query for power is enough
    interval: 1m
    input_series:
      - {series: atmostone_power_read_failures_total, values: 0x9 1x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: AtmostonePowerUnreadable}
      - eval_time: 11m
        alertname: AtmostonePowerUnreadable
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: atmostone could not read a machine's power state.
              description: It judged without it, and may have admitted the out-of-service taint on a machine that is on.
              runbook_url: docs/alerts.md#atmostonepowerunreadable
      - {eval_time: 30m, alertname: AtmostonePowerUnreadable}
