version: 1
name: raise-replication
description: Give a topic more replicas, spread over racks and brokers, and wait until they are in sync.
inputs:
  topic: { type: string, description: The topic. }
  replication_factor: { type: integer, min: 1, description: How many replicas each partition should have. }
  throttle: { type: string, optional: true, description: "The most that a broker copies in a second, such as `50MB`." }
  within: { type: duration, optional: true, description: How long to follow the copying; 6h. }
steps:
  - raise_replication:
      topic: "{{ topic }}"
      replication_factor: "{{ replication_factor }}"
      throttle: "{{ throttle }}"
      within: "{{ within }}"
  - confirm:
  - execute:
