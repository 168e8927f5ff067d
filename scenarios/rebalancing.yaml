version: 1
name: rebalancing
description: Slow batches overrun the poll interval, so the group spends its time rebalancing.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 120 }
events:
  - { at: -15m, churn: { group: billing, every: 30s, lasts: 20s } }
demo:
  page: Consumer lag in group `billing` is above 10,000 and rising.
  remedy:
    - title: The recovery
      say: >-
        The consumers' logs say that they overrun `max.poll.interval.ms`. You lower `max.poll.records`, and look
        again ten minutes later.
      does: [{ settle: { group: billing } }]
      wait: 10m
      run: lag-triage
