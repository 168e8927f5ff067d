version: 1
name: drain-broker
description: Move every replica off a broker, live or dead, keeping racks and replication factors.
inputs:
  broker: { type: integer, min: 0, description: The broker's id. }
  throttle: { type: string, default: 50MB, description: The most that a broker copies in a second. }
  within: { type: duration, optional: true, description: How long to follow the copying; 6h. }
steps:
  - drain_broker: { broker: "{{ broker }}", throttle: "{{ throttle }}", within: "{{ within }}" }
  - confirm:
  - execute:
  - list_brokers:
  - assert:
      that: broker not in steps.list_brokers.with_replicas
      message: Broker {{ broker }} still holds replicas, which are new or had no leader. Drain it again.
  - finish: Broker {{ broker }} holds no replica now. While it runs, Kafka may put new partitions on it.
