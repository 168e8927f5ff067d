# The cluster of `lagbook demo --web`.
version: 1
name: demo-shop
description: A shop on a bad night, with four groups in trouble and two that keep up.
group: billing
topics:
  orders: { partitions: 6, rate: 240, noise: 0.08 }
  orders.dlq: { partitions: 1 }
  parcels: { partitions: 6, rate: 240, noise: 0.08 }
  signups: { partitions: 3, rate: 60, noise: 0.1 }
  clicks: { partitions: 6, rate: 240, noise: 0.08 }
groups:
  billing: { topics: [orders], members: 3, pace: 500 }
  analytics: { topics: [orders], members: 2, pace: 800 }
  shipping: { topics: [parcels], members: 4, pace: 80 }
  tracking: { topics: [parcels], members: 3, pace: 500 }
  emails: { topics: [signups], members: 3, pace: 300 }
  recommendations: { topics: [clicks], members: 3, pace: 200 }
apps: [billing, shipping, emails]
events:
  - { at: -35m, start: { group: shipping, members: 2 } }
  - { at: -26m, stop: { group: emails } }
  - { at: -22m, input: { topic: clicks, rate: 500, skew: { 2: 0.6 } } }
  - { at: -12m, poison: { group: billing, topic: orders, partition: 4, crash: true, bystanders: 3 } }
