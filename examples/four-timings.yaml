# Offsets show that a group is slow; the application's own timings show where the time goes.
# It expects one counter of seconds spent, with the labels `group` and `stage`. Change `query` to fit your metrics.
#
#   lagbook run examples/four-timings.yaml -i group=billing -i prometheus=http://prometheus:9090
version: 1
name: four-timings
description: Say which of a consumer's four timings dominates, and which setting that points to.
inputs:
  group: { type: string }
  prometheus: { type: string, description: The address of Prometheus. }
  metric: { type: string, default: consumer_stage_seconds_sum, pattern: "[a-zA-Z_:][a-zA-Z0-9_:]*" }
steps:
  # `processing` is the application's own work, without its calls `downstream`.
  - id: timings
    retry: 2
    http:
      url: "{{ prometheus | trim('/') }}/api/v1/query"
      query:
        query: >-
          sum by (stage) (rate({{ metric }}{group={{ group | tojson }},
          stage=~"poll_wait|processing|downstream|commit"}[5m])) >= 0
      # token: { env: PROMETHEUS_TOKEN }

  # A missing timing might be the largest one.
  - assert:
      that: >-
        steps.timings.json.data.result | map(attribute='metric.stage') | sort
        == ['commit', 'downstream', 'poll_wait', 'processing']
      message: Prometheus does not have all four timings of {{ group }} in {{ metric }}.
  - assert:
      that: steps.timings.json.data.result | map(attribute='value.1') | map('float') | sum > 0
      message: All four timings of {{ group }} are zero, so its consumers are not running or not reporting.

  - note:
      text: |-
        {% set series = steps.timings.json.data.result -%}
        {% set seconds = series | map(attribute='value.1') | map('float') | list -%}
        {% set ranked = seconds | zip(series | map(attribute='metric.stage')) | sort(reverse=true) -%}
        {% set top = ranked[0][1] -%}
        In the last five minutes, {{ top }} dominates.
        {% if top == 'poll_wait' -%}
        The consumers wait for records. With a backlog, that points to `fetch.min.bytes`, `fetch.max.wait.ms`, `max.partition.fetch.bytes` or a quota.
        {%- elif top == 'processing' -%}
        The application's own work is the limit. Add consumers up to the partition count, and keep `max.poll.records` low enough for `max.poll.interval.ms`.
        {%- elif top == 'downstream' -%}
        A dependency is the limit, and more consumers would load it further. Batch the calls to it, with `max.poll.records` as the batch size.
        {%- else -%}
        Commits are too frequent. Commit once per batch or asynchronously, or raise `auto.commit.interval.ms`.
        {%- endif %}

        | Timing | Share |
        |---|--:|
        {% for spent, stage in ranked -%}
        | {{ stage }} | {{ (100 * spent / (seconds | sum)) | round | int }} % |
        {% endfor %}
