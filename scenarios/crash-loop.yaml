version: 1
name: crash-loop
description: One record crashes each consumer that is given it, and they keep being restarted.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
  orders.dlq: { partitions: 1 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -12m, poison: { group: billing, topic: orders, partition: 4, crash: true } }
