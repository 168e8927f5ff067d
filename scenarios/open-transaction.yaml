version: 1
name: open-transaction
description: A producer hangs in the middle of a transaction, and the consumers read only what is committed.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -14m, open_transaction: { topic: orders, partition: 1 } }
demo:
  page: Consumer lag in group `billing` is above 10,000 and rising.
  remedy:
    - title: The recovery
      say: >-
        You find the producer and restart it, which aborts its transaction. No offset was touched. Five minutes
        later you look again.
      does: [{ close_transaction: { topic: orders, partition: 1 } }]
      wait: 5m
      run: lag-triage
