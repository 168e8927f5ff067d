version: 1
name: slow-member
description: One consumer's host is short of CPU.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -30m, pace: { group: billing, member: 2, pace: 30 } }
demo:
  page: Consumer lag in group `billing` is above 10,000 and rising.
  remedy:
    - title: The recovery
      say: You move that consumer to another host, and look again six minutes later.
      does: [{ pace: { group: billing, member: 2, pace: 500 } }]
      wait: 6m
      run: lag-triage
