# Stop, reset, restart, for consumers in a Kubernetes Deployment. It asks twice: to stop, and to reset.
#
# Autoscalers: a HorizontalPodAutoscaler leaves a Deployment at 0 replicas alone, but KEDA and GitOps controllers
# (Argo CD, Flux) scale it back up. Pause them first, or add a `command` here that does so, with its own `inverse`.
version: 1
name: kubernetes-reset
description: Scale the consumers to zero, rewind their group, and scale them back to what they were.
inputs:
  group: { type: string }
  deployment: { type: string, pattern: "[a-z0-9][a-z0-9.-]*" }
  namespace: { type: string, pattern: "[a-z0-9][a-z0-9-]*", default: default }
  since: { type: duration, default: 30m, description: How far to rewind. }
  watch: { type: duration, default: 30s, description: How long to watch the recovery. }
steps:
  - describe: { group: "{{ group }}" }
  # Nobody should stop consumers for a plan that they would then decline.
  - dry_run: { all_topics: true, by_duration: "{{ since }}", never_forward: true }
    id: preview

  - command:
      run: [kubectl, -n, "{{ namespace }}", get, "deployment/{{ deployment }}", -o, "jsonpath={.spec.replicas}"]
      read_only: true
    id: replicas
  # The inverse also runs when the reset is declined, is refused or fails.
  - command:
      run: [kubectl, -n, "{{ namespace }}", scale, "deployment/{{ deployment }}", --replicas=0]
      inverse: [kubectl, -n, "{{ namespace }}", scale, "deployment/{{ deployment }}", "--replicas={{ steps.replicas.stdout }}"]
      effect: "The consumers are stopped: {{ deployment }} is scaled to 0."
    id: stop
  - confirm:
      message: >-
        Stop the consumers, to replay about {{ steps.preview.replayed | thousands }} records?
        The exact plan follows once they have stopped.
    id: approve_stop
  - execute:
    id: stopped

  - wait_for_empty: { within: 5m }
  - backup_offsets:
  - dry_run: { all_topics: true, by_duration: "{{ since }}", never_forward: true }
  - confirm:
  - execute:

  - revert: { plan: stop }
    title: Restart the consumers
  - verify_recovery: { window: "{{ watch }}" }
  - assert:
      that: steps.verify_recovery.verdict != "no_consumers"
      message: The reset was applied, but the consumers have not come back. Look at the Deployment.
