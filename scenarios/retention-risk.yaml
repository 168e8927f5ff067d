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
demo:
  page: Consumer lag in group `billing` is above 10,000 and rising.
  remedy:
    - title: The recovery
      say: >-
        A missing index had made each write slow. It is back well before the records expire, and you look again five
        minutes later.
      does: [{ pace: { group: billing, pace: 400 } }]
      wait: 5m
      run: lag-triage
