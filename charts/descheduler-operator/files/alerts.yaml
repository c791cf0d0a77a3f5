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
      - alert: DeschedulerHoldsPods
        # With no operator to count its own gates, any gated pod may be one that it left.
        expr: >-
          max(descheduler_gated_pods) > 0
          or sum(kube_pod_status_reason{reason="SchedulingGated"} or scheduler_pending_pods{queue="gated"}) > 0
          and absent(descheduler_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pods wait behind a scheduling gate that the descheduler has not lifted.
          description: "Run `descheduler release-pods`, or `kubectl delete pods -A -l descheduler.io/directing`."
      - alert: DeschedulerPlanAwaitsApproval
        expr: descheduler_awaiting_approval > 0 and on (instance) descheduler_leader == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: A plan has been waiting for approval for an hour.
          description: "`kubectl get deschedulerruns` shows the run of policy {{ $labels.policy }}."
