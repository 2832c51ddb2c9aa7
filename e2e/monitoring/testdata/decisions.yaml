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
