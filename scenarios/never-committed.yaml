version: 1
name: never-committed
description: A new service has turned auto-commit off, and never commits.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 500, commits: false }
demo:
  page: There is no lag figure for group `billing`.
