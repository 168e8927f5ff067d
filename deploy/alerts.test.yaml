# promtool test rules alerts.test.yaml. All is well for ten minutes, and then everything fails.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'lagbook_deliveries_total{outcome="failed"}', values: 0x9 1+1x40 }
      - { series: 'up{job="lagbook"}', values: 1x9 0x40 }
      - { series: 'lagbook_store_up', values: 1x9 0x40 }
      - { series: 'lagbook_store_errors_total', values: 0x9 1+1x40 }
      - { series: 'lagbook_requests_total{outcome="unavailable"}', values: 0x9 1+1x40 }
      - { series: 'lagbook_requests_total{outcome="unauthorized"}', values: 0x9 1+1x40 }
      - { series: 'lagbook_queued_runs', values: 0x9 500x40 }
      - { series: 'lagbook_runs_total{outcome="failed"}', values: 0x9 1+1x40 }
      - { series: 'lagbook_pending_notes', values: 0x9 2x40 }
      - { series: 'lagbook_resumptions_total{outcome="failed"}', values: 0x9 1x40 }
    promql_expr_test:
      - { eval_time: 9m, expr: ALERTS, exp_samples: [] }
      - eval_time: 45m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - { labels: '{alertname="LagbookDown"}', value: 1 }
          - { labels: '{alertname="LagbookReplicaDown"}', value: 1 }
          - { labels: '{alertname="LagbookStoreAway"}', value: 1 }
          - { labels: '{alertname="LagbookStoreErrors"}', value: 1 }
          - { labels: '{alertname="LagbookRefusesAlerts"}', value: 1 }
          - { labels: '{alertname="LagbookRefusesTheToken"}', value: 1 }
          - { labels: '{alertname="LagbookRunsPileUp"}', value: 1 }
          - { labels: '{alertname="LagbookRunsFail"}', value: 1 }
          - { labels: '{alertname="LagbookNotesUndelivered"}', value: 1 }
          - { labels: '{alertname="LagbookRunNotResumed"}', value: 1 }
