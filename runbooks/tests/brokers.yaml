version: 1
name: brokers
description: Four brokers, of which the first three are the controllers too.
brokers: 4
combined: true
topics:
  orders: { partitions: 4, rate: 4, settings: { min.insync.replicas: 2 } }
commands:
  - { match: "restart 1", does: [{ at: 5s, broker_down: { broker: 1 } }, { at: 40s, broker_up: { broker: 1 } }] }
  # This one returns only once the broker is back.
  - { match: "restart 2", does: [{ broker_down: { broker: 2 } }, { broker_up: { broker: 2 } }] }
  - { match: "restart 3", does: [{ broker_down: { broker: 3 } }, { at: 40s, broker_up: { broker: 3 } }] }
  - { match: "restart 4", does: [{ broker_down: { broker: 4 } }, { at: 40s, broker_up: { broker: 4 } }] }
