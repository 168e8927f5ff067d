version: 1
name: healthy
description: The alert's threshold is below the lag that builds up between two commits.
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
demo:
  page: Consumer lag in group `billing` is above 500.
