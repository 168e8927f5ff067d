version: 1
name: set-topic-config
description: Change one setting of a topic, with a plan that says what it puts at risk.
inputs:
  topic: { type: string, description: The topic. }
  key: { type: string, description: "The setting, such as `min.insync.replicas`." }
  value: { type: string, description: As Kafka spells it. }
  allow_loss: { type: boolean, default: false, description: "Delete records that a group has not read, or may not have." }
steps:
  - set_topic_config: { topic: "{{ topic }}", key: "{{ key }}", value: "{{ value }}", allow_loss: "{{ allow_loss }}" }
  - confirm:
  - execute:
