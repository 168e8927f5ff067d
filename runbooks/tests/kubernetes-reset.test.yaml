# A pattern for testing a runbook that calls a team's own programs.
version: 1
runbook: ../../examples/kubernetes-reset.yaml
scenario: healthy
inputs: { group: billing, deployment: billing, since: 10m }
commands:
  - { match: "kubectl * get deployment/billing *", stdout: "3" }
  - { match: "kubectl * scale * --replicas=0", does: [{ at: 20s, stop: { group: billing } }] }
  - { match: "kubectl * scale * --replicas=3", does: [{ at: 5s, start: { group: billing } }] }
tests:
  - name: it stops, rewinds and restarts
    approvals: { approve_stop: true, confirm: true }
    expect:
      change: applied
      outputs:
        steps.dry_run: { skipped: 0, replayed: { min: 145000, max: 150000 } }

  - name: it restarts the consumers when the reset is declined
    approvals: { approve_stop: true, confirm: false }
    expect: { status: refused, report: [The inverse ended as planned] }
