version: 1
name: stalled-group
description: Every consumer waits on a database that has stopped answering.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -9m, pace: { group: billing, pace: 0 } }
