version: 1
name: delete-topic
description: Delete a topic that nothing reads or writes. It cannot be undone.
inputs:
  topic: { type: string, description: The topic. }
  watch: { type: duration, optional: true, description: How long to watch for writes and commits first; 5s. }
steps:
  - inspect_topic: { topic: "{{ topic }}" }
  - delete_topic: { topic: "{{ topic }}", watch: "{{ watch }}" }
  - confirm:
  - execute:
