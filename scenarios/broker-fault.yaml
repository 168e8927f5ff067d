version: 1
name: broker-fault
description: A broker crashed, and the topic keeps only one copy of each partition.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08, replication_factor: 1 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -7m, broker_down: { broker: 2 } }
demo:
  page: Consumer lag in group `billing` cannot be measured on some partitions.
  remedy:
    - title: The recovery
      say: Broker 2 had run out of disk. Its owners free some and start it, and you look again five minutes later.
      does: [{ broker_up: { broker: 2 } }]
      wait: 5m
      run: lag-triage
