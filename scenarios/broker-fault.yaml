version: 1
name: broker-fault
description: A broker crashed, and the topic keeps only one copy of each partition.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08, replication_factor: 1 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -7m, broker_down: { broker: 2 } }
