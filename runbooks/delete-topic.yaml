version: 1
name: delete-topic
description: Delete a topic that nothing reads or writes. It cannot be undone.
inputs:
  topic: { type: string, description: The topic. }
  watch: { type: duration, optional: true, description: How long to watch for writes and commits first; 5s. }
  allow_loss: { type: boolean, default: false, description: "Delete it though it holds records that a group has not read, or may not have." }
steps:
  - inspect_topic: { topic: "{{ topic }}" }
  - delete_topic: { topic: "{{ topic }}", watch: "{{ watch }}", allow_loss: "{{ allow_loss }}" }
  - confirm:
  - execute:
