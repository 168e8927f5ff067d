version: 1
name: reset-connector-offsets
description: Stop a sink or source connector, back up and change its offsets, and resume it.
inputs:
  connector: { type: string }
  topics: { type: list, optional: true, description: "Of a sink, each as `orders` or `orders:0,2`; by default all." }
  # Give exactly one target. A source takes `file`, or `to_earliest` to start as a new one.
  to_earliest: { type: boolean, optional: true }
  to_latest: { type: boolean, optional: true }
  to_current: { type: boolean, optional: true, description: Only show the offsets. }
  to_offset: { type: integer, optional: true }
  shift_by: { type: integer, optional: true }
  to_datetime: { type: datetime, optional: true }
  by_duration: { type: duration, optional: true }
  from_file: { type: string, optional: true, description: "A CSV, as for `reset`." }
  to_committed_at: { type: moment, optional: true }
  file: { type: string, optional: true, description: "JSON, as Connect gives a connector's offsets." }
  allow_loss: { type: boolean, default: false, description: "Let a time move partitions forward, and stand in for commit history." }
  watch: { type: duration, default: 30s, description: How long the tasks must stay up afterwards. }
steps:
  - reset_connector_offsets:
      connector: "{{ connector }}"
      topics: "{{ topics }}"
      to_earliest: "{{ to_earliest }}"
      to_latest: "{{ to_latest }}"
      to_current: "{{ to_current }}"
      to_offset: "{{ to_offset }}"
      shift_by: "{{ shift_by }}"
      to_datetime: "{{ to_datetime }}"
      by_duration: "{{ by_duration }}"
      from_file: "{{ from_file }}"
      to_committed_at: "{{ to_committed_at }}"
      file: "{{ file }}"
      allow_loss: "{{ allow_loss }}"
  - confirm:
  - execute:
  - do:
      - watch_connector: { connector: "{{ connector }}", window: "{{ watch }}" }
      - assert:
          that: steps.watch_connector.verdict not in ["failed", "starting"]
          message: "{{ steps.watch_connector.statement | safe }}"
    when: steps.execute.applied > 0
