version: 1
name: producer-surge
description: A sale has begun, and input is six times what it was.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 250 }
events:
  - { at: -11m, input: { topic: orders, rate: 1440 } }
