version: 1
name: open-transaction
description: A producer hangs in the middle of a transaction, and the consumers read only what is committed.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
events:
  - { at: -14m, open_transaction: { topic: orders, partition: 1 } }
