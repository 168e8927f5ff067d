version: 1
name: offset-beyond-end
description: The topic lost its records in a rebuild, and the group kept its old offsets.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -25m, stop: { group: billing } }
  - { at: -15m, recreate_topic: { topic: orders, keep_commits: true } }
