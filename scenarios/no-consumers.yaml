version: 1
name: no-consumers
description: A rotated password took every consumer down.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -26m, stop: { group: billing } }
