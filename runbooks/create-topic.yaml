version: 1
name: create-topic
description: Create a topic, once the broker has checked the request.
inputs:
  topic: { type: string, description: The new topic's name. }
  partitions: { type: integer, min: 1, description: How many partitions. }
  replication_factor: { type: integer, min: 1, description: How many replicas of each. }
  settings: { type: list, optional: true, description: "Each as `retention.ms=86400000`." }
steps:
  - create_topic:
      topic: "{{ topic }}"
      partitions: "{{ partitions }}"
      replication_factor: "{{ replication_factor }}"
      settings: "{{ settings }}"
  - confirm:
  - execute:
