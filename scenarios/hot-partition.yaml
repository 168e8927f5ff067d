version: 1
name: hot-partition
description: One customer's bulk import lands on a single partition.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 200 }
events:
  - { at: -22m, input: { topic: orders, rate: 500, skew: { 2: 0.6 } } }
demo:
  page: Consumer lag in group `billing` is above 10,000 and rising.
  remedy:
    - title: The recovery
      say: >-
        One key is behind it, so more consumers would not help. The import is paused, and you look again eight
        minutes later.
      does: [{ input: { topic: orders, rate: 240, skew: {} } }]
      wait: 8m
      run: lag-triage
