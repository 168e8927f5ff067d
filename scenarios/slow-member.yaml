version: 1
name: slow-member
description: One consumer's host is short of CPU.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -30m, pace: { group: billing, member: 2, pace: 30 } }
