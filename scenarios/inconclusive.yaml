version: 1
name: inconclusive
description: The group commits only every 45 seconds, and an ACL hides its history.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 1, pace: 500, commit_every: 45s }
events:
  - { at: -1h, deny: { topic: __consumer_offsets } }
  - { at: -185s, start: { group: billing } }
demo:
  page: Consumer lag in group `billing` is above 10,000.
  remedy:
    - title: A second look
      say: You are given the right to read `__consumer_offsets`, and ask again a minute later.
      does: [{ allow: { topic: __consumer_offsets } }]
      wait: 1m
      run: lag-triage
