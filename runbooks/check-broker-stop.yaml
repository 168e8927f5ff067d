version: 1
name: check-broker-stop
description: Say whether these brokers can stop now, and name each partition that would suffer.
inputs:
  brokers: { type: list, of: integer, min: 0, description: The ids of the brokers or controllers that would stop together. }
steps:
  - safe_to_stop: { brokers: "{{ brokers }}" }
