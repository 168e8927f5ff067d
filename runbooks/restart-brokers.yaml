version: 1
name: restart-brokers
description: Restart brokers one at a time with your own command, while each stop is safe, and restore the leaders.
inputs:
  command: { type: list, description: "The program and its arguments. `BROKER_ID` and `BROKER_HOST` are replaced." }
  brokers: { type: list, of: integer, min: 0, optional: true, description: Their ids; all by default. }
  within: { type: duration, optional: true, description: "How long the command, the stop and the catching up may each take; 10m." }
steps:
  - list_brokers: { brokers: "{{ brokers }}" }    # the active controller last
  - do:
      # Refused unless the stop is safe. `execute` checks that again, so the plan can wait long.
      - restart_broker: { broker: "{{ item }}", command: "{{ command }}", within: "{{ within }}", valid_for: 24h }
      - confirm:
      # Runs the command, proves that the broker stopped, and waits until it is in sync.
      - execute:
    id: each
    for_each: steps.list_brokers.ids
  - elect_leaders: { valid_for: 24h }
  - confirm:
  - execute:
