version: 1
name: catching-up
description: The consumers are back after half an hour down, and are working off the backlog.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 180 }
events:
  - { at: -40m, stop: { group: billing } }
  - { at: -10m, start: { group: billing } }
