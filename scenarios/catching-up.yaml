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
demo:
  page: Consumer lag in group `billing` is above 10,000.
  remedy:
    - title: The recovery
      say: You do nothing, and look again twenty minutes later.
      wait: 20m
      run: lag-triage
