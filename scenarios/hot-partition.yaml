version: 1
name: hot-partition
description: One customer's bulk import lands on a single partition.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 200 }
events:
  - { at: -22m, input: { topic: orders, rate: 500, skew: { 2: 0.6 } } }
