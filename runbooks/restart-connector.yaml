version: 1
name: restart-connector
description: Show a connector's failed tasks and their causes, restart them, and watch that they stay up.
inputs:
  connector: { type: string, optional: true, description: "Without it, every connector that has a failure." }
  watch: { type: duration, default: 1m, description: How long the tasks must stay up. }
  restart: { type: boolean, default: true, description: Without it this only looks. }
steps:
  - describe_connector: { connector: "{{ connector }}" }
  - do:
      - restart_connector: { connector: "{{ steps.describe_connector.failed }}" }
      - confirm:
      - execute:
      - watch_connector: { connector: "{{ steps.describe_connector.failed }}", window: "{{ watch }}" }
      - assert:
          that: steps.watch_connector.verdict not in ["failed", "starting"]
          message: "{{ steps.watch_connector.statement | safe }}"
    when: restart and steps.describe_connector.failed | length > 0
