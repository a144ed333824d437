# Prometheus alerting rules. Each aggregates over replicas, so that a standby neither
# raises an alert nor doubles one.
groups:
- name: plimsoll
  rules:
  - alert: PlimsollAbsent
    expr: absent(cluster_autoscaler_last_activity{activity="main"})
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: No replica reports a running loop.
  - alert: PlimsollStalled
    expr: time() - max by (job) (cluster_autoscaler_last_activity{activity="main"}) > 300
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The loop has not run for over five minutes.
  - alert: PlimsollLoopFailing
    expr: sum by (job, type) (rate(cluster_autoscaler_errors_total[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The loop keeps failing with {{ $labels.type }}.
  - alert: PlimsollClusterUnhealthy
    expr: max by (job) (cluster_autoscaler_cluster_safe_to_autoscale) == 0
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: Scaling has halted, since too many nodes are unready.
  - alert: PlimsollScaleUpsFailing
    expr: sum by (job, reason) (increase(cluster_autoscaler_failed_scale_ups_total[30m])) > 1
    labels: {severity: warning}
    annotations:
      summary: Scale-ups keep failing with {{ $labels.reason }}.
  - alert: PlimsollPodsPending
    expr: max by (job) (cluster_autoscaler_unschedulable_pods_count{type="unschedulable"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: There have been unschedulable pods for 30 minutes. Their events say why.
- name: plimsoll-quotas
  rules:
  - alert: PlimsollQuotaNearlyFull
    expr: >-
      (max by (job, quota, resource) (plimsoll_quota_used)
        + max by (job, quota, resource) (plimsoll_quota_upcoming or 0 * plimsoll_quota_used))
      / (min by (job, quota, resource) (plimsoll_quota_limit) > 0) >= 0.9
    for: 15m
    labels: {severity: info}
    annotations:
      summary: Quota {{ $labels.quota }} is at {{ $value | humanizePercentage }} of its limit on {{ $labels.resource }}.
  - alert: PlimsollSoftLimitExceeded
    expr: >-
      max by (job, quota, resource) (plimsoll_quota_used)
      > max by (job, quota, resource) (plimsoll_quota_limit{type="soft"})
    # A replacement may pass a soft limit for a while.
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: Quota {{ $labels.quota }} has been above its soft limit on {{ $labels.resource }} for an hour.
  - alert: PlimsollHardLimitExceeded
    expr: >-
      max by (job, quota, resource) (plimsoll_quota_used)
      > max by (job, quota, resource) (plimsoll_quota_limit{type="hard"})
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: Quota {{ $labels.quota }} is above its hard limit on {{ $labels.resource }}.
  - alert: PlimsollPriceUnknown
    expr: max by (job, quota) (plimsoll_quota_price_unknown) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Quota {{ $labels.quota }} limits spend and counts a node with no price, so it adds none. Its status names the node.
- name: plimsoll-policies
  rules:
  - alert: PlimsollPolicyInvalid
    expr: max by (job, policy) (plimsoll_policy_invalid) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: DisruptionPolicy {{ $labels.policy }} is invalid, so its nodes are paused. Its status says why.
  - alert: PlimsollPolicyLeftPaused
    expr: max by (job, policy) (plimsoll_policy_paused) > 0
    for: 24h
    labels: {severity: info}
    annotations:
      summary: DisruptionPolicy {{ $labels.policy }} has been paused for a day, and its idle nodes are still paid for.
  - alert: PlimsollRollStuck
    expr: max by (job, policy) (plimsoll_roll_waiting{reason!~"Paused|Invalid|Window|Budget|NewNode|Drain"}) > 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: A roll has not moved for an hour, though its policy allows it to.
