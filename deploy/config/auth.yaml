version: 1
url: https://lagbook.example
oidc:
  issuer: https://login.example
  client_id: lagbook
  client_secret: { env: OIDC_SECRET }
  teams_claim: groups
roles:
  - { team: payments, groups: ["payments-*"], topics: ["payments.*"], may: [view, propose, approve] }
  - { team: platform, cluster: true, may: [view, propose, approve] }
