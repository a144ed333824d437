apiVersion: autoscaling.plimsoll.dev/v1
kind: DisruptionPolicy
metadata: {name: holiday-freeze}
spec:
  windows:
  - action: Deny
    from: "2027-11-26T00:00:00-05:00"
    until: "2027-11-30T00:00:00-05:00"
    reasons: [Underutilized, Drifted, Expired]
