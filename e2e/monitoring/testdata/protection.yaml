# Input for `promtool test rules`. Each alert fires when it should, and stays quiet when it should.
rule_files: [../../../deploy/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: down only when every replica is gone
    interval: 1m
    input_series:
      - {series: 'atmostone_build_info{instance="a"}', values: 1x4 stale}
      - {series: 'atmostone_build_info{instance="b"}', values: 1x19 stale}
    alert_rule_test:
      - {eval_time: 19m, alertname: AtmostoneDown}
      - {eval_time: 24m, alertname: AtmostoneDown}
      - eval_time: 26m
        alertname: AtmostoneDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of atmostone can be scraped.
              description: >-
                If none runs, in enforce mode a force delete of a stateful pod is still refused and deleted
                PVCs stay Terminating. Most other requests are admitted unchecked.
              runbook_url: docs/alerts.md#atmostonedown

  - name: unprotected only where no replica's canary comes back
    interval: 1m
    input_series:
      - {series: 'atmostone_canary_success{cluster="east", instance="a"}', values: 0x30}
      - {series: 'atmostone_canary_success{cluster="east", instance="b"}', values: 1x9 0x20}
      - {series: 'atmostone_canary_success{cluster="west", instance="a"}', values: 1x13 0 0 1x15}
    alert_rule_test:
      - {eval_time: 9m, alertname: AtmostoneUnprotected}
      - {eval_time: 14m, alertname: AtmostoneUnprotected}
      - eval_time: 15m
        alertname: AtmostoneUnprotected
        exp_alerts:
          - exp_labels: {severity: critical, cluster: east}
            exp_annotations:
              summary: atmostone runs, but the API server is not asking it.
              description: >-
                No replica's canary request has reached the guard for 5 minutes. The registration is
                gone, or the API server cannot reach or trust the guard.
              runbook_url: docs/alerts.md#atmostoneunprotected

  - name: failing open from the very first request, and not for other webhooks
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="some.atmostone.io"}', values: _x20 1x19 4x20}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="policy.example.com"}', values: 0+5x60}
    alert_rule_test:
      - {eval_time: 19m, alertname: AtmostoneFailingOpen}
      - eval_time: 21m
        alertname: AtmostoneFailingOpen
        exp_alerts:
          - exp_labels: {severity: warning, name: some.atmostone.io}
            exp_annotations:
              summary: Requests were admitted without being judged.
              description: >-
                In the last 10 minutes the API server admitted about 1
                request(s) because its call to some.atmostone.io failed.
              runbook_url: docs/alerts.md#atmostonefailingopen
      - {eval_time: 35m, alertname: AtmostoneFailingOpen}
      - eval_time: 45m
        alertname: AtmostoneFailingOpen
        exp_alerts:
          - exp_labels: {severity: warning, name: some.atmostone.io}
            exp_annotations:
              summary: Requests were admitted without being judged.
              description: >-
                In the last 10 minutes the API server admitted about 3
                request(s) because its call to some.atmostone.io failed.
              runbook_url: docs/alerts.md#atmostonefailingopen

  - name: drift, but not while one replica agrees with the registration
    interval: 1m
    input_series:
      - {series: 'atmostone_registration_drift{instance="a"}', values: 1x50}
      - {series: 'atmostone_registration_drift{instance="b"}', values: 0x24 1x25}
    alert_rule_test:
      - {eval_time: 24m, alertname: AtmostoneRegistrationDrift}
      - {eval_time: 39m, alertname: AtmostoneRegistrationDrift}
      - eval_time: 41m
        alertname: AtmostoneRegistrationDrift
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The registered webhooks do not match atmostone's configuration.
              description: The API server may not be sending the guard everything that its rules would judge.
              runbook_url: docs/alerts.md#atmostoneregistrationdrift

  - name: a certificate in its last week on any replica
    interval: 1m
    input_series:
      - {series: 'atmostone_certificate_expiry_timestamp_seconds{certificate="leaf", instance="a"}', values: 608400x120}
      - {series: 'atmostone_certificate_expiry_timestamp_seconds{certificate="leaf", instance="b"}', values: 9000000x120}
      - {series: 'atmostone_certificate_expiry_timestamp_seconds{certificate="ca", instance="a"}', values: 9000000x120}
    alert_rule_test:
      - {eval_time: 1h, alertname: AtmostoneCertificateExpiring}
      - eval_time: 2h
        alertname: AtmostoneCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, certificate: leaf}
            exp_annotations:
              summary: A certificate of atmostone has less than 7 days left.
              description: >-
                The leaf certificate has 6d 23h 0m 0s left and
                has not been renewed. Once it expires, the API server cannot call the guard.
              runbook_url: docs/alerts.md#atmostonecertificateexpiring

  - name: failing reads, but not a single one
    interval: 1m
    input_series:
      - {series: 'atmostone_read_failures_total{fact="node"}', values: 0x19 1x4 5x40}
    alert_rule_test:
      - {eval_time: 23m, alertname: AtmostoneReadsFailing}
      - eval_time: 27m
        alertname: AtmostoneReadsFailing
        exp_alerts:
          - exp_labels: {severity: warning, fact: node}
            exp_annotations:
              summary: atmostone cannot read its evidence.
              description: >-
                About 5 reads of the fact "node" failed in the
                last 15 minutes, so the guard may refuse requests that are safe.
              runbook_url: docs/alerts.md#atmostonereadsfailing
      - {eval_time: 45m, alertname: AtmostoneReadsFailing}
