version: 1
name: under-provisioned
description: The deployment was scaled from four consumers to two, which cannot keep up.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 4, pace: 80 }
events:
  - { at: -35m, start: { group: billing, members: 2 } }
