version: 1
name: set-quota
description: Slow a noisy client, or raise or lift a quota that starves a group.
inputs:
  # Give one of these two, or both. `<default>` stands for each one that has no quota of its own.
  user: { type: string, optional: true, description: "The name without `User:`." }
  client_id: { type: string, optional: true }
  # A rate that is not given stays as it is.
  producer_byte_rate: { type: string, optional: true, description: "A second on each broker, such as `10MB`; `none` lifts it." }
  consumer_byte_rate: { type: string, optional: true, description: "A second on each broker, such as `10MB`; `none` lifts it." }
steps:
  - set_quota:
      user: "{{ user }}"
      client_id: "{{ client_id }}"
      producer_byte_rate: "{{ producer_byte_rate }}"
      consumer_byte_rate: "{{ consumer_byte_rate }}"
  - confirm:
  - execute:
