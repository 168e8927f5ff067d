version: 1
name: data-loss
description: The consumers were down for longer than the topic keeps its records.
topics:
  orders:
    partitions: 6
    rate: 240
    settings: { retention.ms: 1800000 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -45m, stop: { group: billing } }
