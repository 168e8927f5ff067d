version: 1
name: inspect-topic
description: Show a topic's layout, contents, input and settings, and the groups that read it.
inputs:
  topic: { type: string, description: The topic. }
  window: { type: duration, optional: true, description: The stretch over which input is measured; 5m. }
steps:
  - inspect_topic: { topic: "{{ topic }}", window: "{{ window }}" }
