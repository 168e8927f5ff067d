# Sends lag alerts to `lagbook serve`, and still pages whoever they paged before.
route:
  receiver: on-call
  routes:
    - matchers: ['alertname =~ "KafkaConsumer.*"']
      receiver: lagbook
      continue: true
      group_by: [consumergroup]
      group_wait: 10s # so that the diagnosis is there before the page is opened
      group_interval: 1m
      # Each repeat looks at the group again, and posts only if the verdict has changed. Keep it under 24h.
      repeat_interval: 15m
    - receiver: on-call

receivers:
  - name: on-call # your own receiver goes here
  - name: lagbook
    webhook_configs:
      - url: http://127.0.0.1:9479/alerts
        send_resolved: true # for the closing note
        http_config:
          authorization:
            credentials_file: /etc/prometheus/lagbook-token
