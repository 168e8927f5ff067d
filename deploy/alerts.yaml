# Prometheus rules about lagbook itself. Scrape each replica's /metrics as the job `lagbook`.
# Route these alerts to a person, and not to lagbook.
groups:
  - name: lagbook
    rules:
      - alert: LagbookDown
        expr: absent(up{job="lagbook"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica of lagbook answers, so lag alerts get no diagnosis.
      - alert: LagbookReplicaDown
        expr: up{job="lagbook"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A replica of lagbook does not answer.
      - alert: LagbookStoreAway
        expr: lagbook_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: lagbook cannot use its store. It refuses alerts and changes. See `store_away` in its log.
      - alert: LagbookStoreErrors
        expr: increase(lagbook_store_errors_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Calls to the database keep failing.
      - alert: LagbookRefusesAlerts
        expr: increase(lagbook_requests_total{outcome="unavailable"}[5m]) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: lagbook answers alerts with 503. Its queue is full, or its store is away.
      - alert: LagbookRefusesTheToken
        expr: increase(lagbook_requests_total{outcome="unauthorized"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A sender of alerts has the wrong token.
      - alert: LagbookRunsPileUp
        expr: max by (job) (lagbook_queued_runs) > 100
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Many runs wait. Raise `--concurrency`, or add a replica.
      - alert: LagbookRunsFail
        expr: increase(lagbook_runs_total{outcome="failed"}[15m]) > 3
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Runs that alerts start keep failing. `lagbook runs --status failed` lists them.
      - alert: LagbookNotesUndelivered
        expr: max by (job) (lagbook_pending_notes) > 0 and sum by (job) (increase(lagbook_deliveries_total{outcome="failed"}[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Notes do not reach their tickets. See `note_not_delivered` in the log.
      - alert: LagbookRunNotResumed
        expr: increase(lagbook_resumptions_total{outcome="failed"}[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: A change may be half done, and needs a person. See `run_not_resumed` in the log.
