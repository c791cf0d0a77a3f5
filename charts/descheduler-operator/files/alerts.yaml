groups:
  - name: descheduler-operator
    rules:
      - alert: DeschedulerHasNoLeader
        expr: absent(descheduler_leader == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No replica of the descheduler holds the Lease, so no policy runs.
          description: Look at the operator's pods and logs.
      - alert: DeschedulerCacheIsStale
        expr: descheduler_cache_age_seconds > 180
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica of the descheduler no longer hears from the API server.
          description: "{{ $labels.instance }} evicts nothing until it does. Its log has the cause."
      - alert: DeschedulerPolicyNotReady
        expr: descheduler_policy_ready == 0 and on (instance) descheduler_leader == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A DeschedulerPolicy is invalid, paused or failing.
          description: "`kubectl describe dsp {{ $labels.policy }}` gives the cause and the fix."
      - alert: DeschedulerEvictionsDoNotHelp
        expr: descheduler_backoffs > 0 and on (instance) descheduler_leader == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Replacements keep bouncing, staying Pending or failing to become Ready.
          description: "The status of policy {{ $labels.policy }} lists the workloads under backoffs."
