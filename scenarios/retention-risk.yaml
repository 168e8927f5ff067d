version: 1
name: retention-risk
description: The consumers have slowed to a crawl, on a topic that keeps records for two hours.
topics:
  orders:
    partitions: 6
    rate: 240
    noise: 0.08
    settings: { retention.ms: 7200000 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -45m, pace: { group: billing, pace: 16 } }
