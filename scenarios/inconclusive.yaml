version: 1
name: inconclusive
description: The group commits only every ten minutes, and an ACL hides its history.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 1, pace: 500, commit_every: 10m }
events:
  - { at: -1h, deny: { topic: __consumer_offsets } }
  - { at: -14m, start: { group: billing } }
