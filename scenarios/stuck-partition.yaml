version: 1
name: stuck-partition
description: One consumer retries a record that it cannot parse, for ever.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
  orders.dlq: { partitions: 1 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -18m, poison: { group: billing, topic: orders, partition: 3 } }
