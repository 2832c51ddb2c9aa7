# A Prometheus rules file. The chart wraps it in a PrometheusRule, and it also loads as it is.
#
# A counter that appears on first use has no sample at 0, so increase() misses what it counted
# first. Where that matters, "X unless X as it was before the window" adds the new series whole.
groups:
  - name: atmostone.protection
    rules:
      - alert: AtmostoneDown
        expr: absent(atmostone_build_info)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of atmostone can be scraped.
          description: >-
            If none runs, in enforce mode a force delete of a stateful pod is still refused and deleted
            PVCs stay Terminating. Most other requests are admitted unchecked.
          runbook_url: docs/alerts.md#atmostonedown

      - alert: AtmostoneUnprotected
        expr: max by (cluster, namespace) (atmostone_canary_success) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: atmostone runs, but the API server is not asking it.
          description: >-
            No replica's canary request has reached the guard for 5 minutes. The registration is
            gone, or the API server cannot reach or trust the guard.
          runbook_url: docs/alerts.md#atmostoneunprotected

      - alert: AtmostoneFailingOpen
        expr: |
          sum by (cluster, name) (
            (
              apiserver_admission_webhook_fail_open_count{name=~".+[.]atmostone[.]io"}
              unless last_over_time(apiserver_admission_webhook_fail_open_count[1h] offset 10m)
            )
            or increase(apiserver_admission_webhook_fail_open_count{name=~".+[.]atmostone[.]io"}[10m])
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: Requests were admitted without being judged.
          description: >-
            In the last 10 minutes the API server admitted about {{ $value | printf "%.0f" }}
            request(s) because its call to {{ $labels.name }} failed.
          runbook_url: docs/alerts.md#atmostonefailingopen

      - alert: AtmostoneRegistrationDrift
        expr: min by (cluster, namespace) (atmostone_registration_drift) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The registered webhooks do not match atmostone's configuration.
          description: The API server may not be sending the guard everything that its rules would judge.
          runbook_url: docs/alerts.md#atmostoneregistrationdrift

      - alert: AtmostoneCertificateExpiring
        expr: min by (cluster, namespace, certificate) (atmostone_certificate_expiry_timestamp_seconds) - time() < 7 * 24 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A certificate of atmostone has less than 7 days left.
          description: >-
            The {{ $labels.certificate }} certificate has {{ $value | humanizeDuration }} left and
            has not been renewed. Once it expires, the API server cannot call the guard.
          runbook_url: docs/alerts.md#atmostonecertificateexpiring

      - alert: AtmostoneReadsFailing
        expr: sum by (cluster, namespace, fact) (increase(atmostone_read_failures_total[15m])) >= 3
        labels:
          severity: warning
        annotations:
          summary: atmostone cannot read its evidence.
          description: >-
            About {{ $value | printf "%.0f" }} reads of the fact "{{ $labels.fact }}" failed in the
            last 15 minutes, so the guard may refuse requests that are safe.
          runbook_url: docs/alerts.md#atmostonereadsfailing

      - alert: AtmostonePowerUnreadable
        expr: sum by (cluster, namespace) (increase(atmostone_power_read_failures_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: atmostone could not read a machine's power state.
          description: It judged without it, and may have admitted the out-of-service taint on a machine that is on.
          runbook_url: docs/alerts.md#atmostonepowerunreadable

  - name: atmostone.decisions
    rules:
      - alert: AtmostoneLogStuck
        expr: max by (cluster, namespace, instance) (atmostone_log_queued_bytes) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Nothing reads atmostone's log.
          description: >-
            Log lines have been waiting on {{ $labels.instance }} for 10 minutes. The guard goes on
            deciding, but the lines are lost if it stops or its queue fills.
          runbook_url: docs/alerts.md#atmostonelogstuck

      - alert: AtmostoneLogLinesLost
        expr: |
          sum by (cluster, namespace, instance) (
            (
              atmostone_log_lines_lost_total
              unless last_over_time(atmostone_log_lines_lost_total[1h] offset 15m)
            )
            or increase(atmostone_log_lines_lost_total[15m])
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: atmostone's audit trail has a gap.
          description: >-
            {{ $labels.instance }} dropped about {{ $value | printf "%.0f" }} log line(s) in the last
            15 minutes, because its standard output was stuck, full or closed. No answer was affected.
          runbook_url: docs/alerts.md#atmostoneloglineslost

      - alert: AtmostoneOverrideUsed
        expr: sum by (cluster, namespace, rule) (increase(atmostone_overrides_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Someone accepted a risk that atmostone would have refused.
          description: An acknowledgement overrode the rule {{ $labels.rule }} in the last 15 minutes.
          runbook_url: docs/alerts.md#atmostoneoverrideused

      - alert: AtmostoneDenialsPilingUp
        expr: |
          sum by (cluster, namespace, rule) (
            (
              atmostone_decisions_total{outcome="deny", dry_run="false"}
              unless last_over_time(atmostone_decisions_total[1h] offset 15m)
            )
            or increase(atmostone_decisions_total{outcome="deny", dry_run="false"}[15m])
          ) >= 10
        labels:
          severity: warning
        annotations:
          summary: atmostone keeps refusing requests.
          description: >-
            The rule {{ $labels.rule }} refused about {{ $value | printf "%.0f" }} requests in the
            last 15 minutes. Someone may be stuck, or a script may be retrying.
          runbook_url: docs/alerts.md#atmostonedenialspilingup

      - alert: AtmostoneControllerDenied
        expr: sum by (cluster, namespace, rule) (increase(atmostone_automation_denials_total{rule!="volume"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: atmostone refused a controller.
          description: >-
            The rule {{ $labels.rule }} refused automation in the last 15 minutes. A controller
            cannot read the denial, so its work waits for a person.
          runbook_url: docs/alerts.md#atmostonecontrollerdenied

      - alert: AtmostoneClaimRefused
        expr: sum by (cluster, namespace) (increase(atmostone_automation_denials_total{rule="volume"}[30m])) > 0
        labels:
          severity: warning
        annotations:
          summary: A controller is trying to delete a disk that atmostone guards.
          description: >-
            atmostone refused it in the last 30 minutes. A sync or a cleanup may be stuck, and waits
            for a person.
          runbook_url: docs/alerts.md#atmostoneclaimrefused

  - name: atmostone.trash
    rules:
      - alert: AtmostoneDiskInTrash
        expr: max by (cluster, namespace) (atmostone_trash_unacknowledged_volumes) > 0
        labels:
          severity: warning
        annotations:
          summary: A disk that was in use for over a day is in the trash, and nobody acknowledged its loss.
          description: >-
            {{ $value }} such disk(s) can still be restored. "kubectl atmostone trash" has the names,
            and says when each will be purged.
          runbook_url: docs/alerts.md#atmostonediskintrash

      # Kubernetes tries a claim at least every 17 minutes. Failures that end within five minutes pass before it fires.
      - alert: AtmostoneClaimsWaiting
        expr: |
          sum by (cluster) (
            (
              apiserver_admission_webhook_rejection_count{name="trash.atmostone.io", error_type="calling_webhook_error"}
              unless last_over_time(apiserver_admission_webhook_rejection_count[1h] offset 20m)
            )
            or increase(apiserver_admission_webhook_rejection_count{name="trash.atmostone.io", error_type="calling_webhook_error"}[20m])
            or increase(atmostone_trash_failures_total{task="keep"}[20m])
          ) > 0
        for: 25m
        labels:
          severity: warning
        annotations:
          summary: Deleted PVCs are waiting for atmostone.
          description: >-
            The guard is down, or cannot put their disks into the trash. They stay Terminating, and so
            do their namespaces.
          runbook_url: docs/alerts.md#atmostoneclaimswaiting

      - alert: AtmostoneSweepFailing
        expr: sum by (cluster, namespace) (increase(atmostone_trash_failures_total{task="sweep"}[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: atmostone cannot sweep its trash.
          description: Disks stay past their time, and AtmostoneDiskInTrash may not fire.
          runbook_url: docs/alerts.md#atmostonesweepfailing

  - name: atmostone.history
    rules:
      - alert: AtmostoneOverlap
        expr: max by (cluster, namespace) (atmostone_overlaps) > 0
        labels:
          severity: critical
        annotations:
          summary: A stateful pod ran twice, or may have.
          description: >-
            {{ $value }} pod(s) were replaced while their old machine was still on. Their data may be
            damaged. "kubectl atmostone history" has the names and the times.
          runbook_url: docs/alerts.md#atmostoneoverlap

      - alert: AtmostoneTaintLeftOn
        expr: max by (cluster, namespace) (atmostone_out_of_service_ready_nodes) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A Ready node still has the out-of-service taint.
          description: >-
            {{ $value }} node(s) are back and still tainted. They take no pods, and any pod that tolerates
            the taint counts as stopped the moment that its node becomes unreachable.
          runbook_url: docs/alerts.md#atmostonetaintlefton

      - alert: AtmostoneHistoryFailing
        expr: sum by (cluster, namespace, task) (increase(atmostone_history_failures_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: atmostone cannot keep its history.
          description: >-
            The task "{{ $labels.task }}" has been failing for 15 minutes. No answer is affected, but an
            overlap may go unreported.
          runbook_url: docs/alerts.md#atmostonehistoryfailing
