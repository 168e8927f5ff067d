version: 1
name: reassign-partitions
description: Move partitions as a file of Kafka's reassignment JSON says, and wait until they are in sync.
inputs:
  file: { type: string, description: "As for `kafka-reassign-partitions.sh --reassignment-json-file`." }
  throttle: { type: string, optional: true, description: "The most that a broker copies in a second, such as `50MB`." }
  within: { type: duration, optional: true, description: How long to follow the copying; 6h. }
steps:
  - reassign_partitions: { file: "{{ file }}", throttle: "{{ throttle }}", within: "{{ within }}" }
  - confirm:
  - execute:
