version: 1
name: stopped-group
description: The consumers were stopped 20 minutes ago, so the group's offsets can be changed.
topics:
  orders: { partitions: 6, rate: 60 }
  orders.dlq: { partitions: 1 }
groups:
  billing: { topics: [orders], members: 3, pace: 200 }
events:
  - { at: -20m, stop: { group: billing } }
