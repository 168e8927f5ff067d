version: 1
name: elect-leaders
description: Give partitions back to their preferred leaders.
inputs:
  topic: { type: string, optional: true, description: The topic; all by default. }
  unclean: { type: boolean, default: false, description: "Elect replicas that are not in sync, for partitions with no leader." }
  allow_loss: { type: boolean, default: false, description: Accept the loss of records in an unclean election. }
steps:
  - elect_leaders: { topic: "{{ topic }}", unclean: "{{ unclean }}", allow_loss: "{{ allow_loss }}" }
  - confirm:
  - execute:
