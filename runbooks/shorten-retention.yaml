version: 1
name: shorten-retention
description: Free disk by keeping less of a topic. An undo restores the setting, but no record.
inputs:
  topic: { type: string, description: The topic. }
  retention: { type: string, description: "The new limit: `6h`, or a size per partition such as `50GB`." }
  allow_loss: { type: boolean, default: false, description: "Delete records that a group has not read, or may not have." }
steps:
  - shorten_retention: { topic: "{{ topic }}", retention: "{{ retention }}", allow_loss: "{{ allow_loss }}" }
  - confirm:
  - execute:
