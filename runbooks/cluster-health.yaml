version: 1
name: cluster-health
description: Find faults in brokers, partitions and transactions, and the groups that they touch.
inputs:
  hanging_after: { type: duration, optional: true, description: The age at which a running transaction counts; 1m. }
steps:
  - cluster_health: { hanging_after: "{{ hanging_after }}" }
