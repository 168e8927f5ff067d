version: 1
default_profile: production
profiles:
  production:
    bootstrap_server: kafka.example:9092
    limits:
      second_approver: true
