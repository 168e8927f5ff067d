version: 1
name: extend-retention
description: Keep a topic's records for longer, so that a lagging group loses none.
inputs:
  topic: { type: string, description: The topic. }
  retention: { type: string, description: "The new limit: `14d`, `forever`, or a size per partition such as `50GB`." }
steps:
  - extend_retention: { topic: "{{ topic }}", retention: "{{ retention }}" }
  - confirm:
  - execute:
