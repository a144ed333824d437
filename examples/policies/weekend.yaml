apiVersion: autoscaling.plimsoll.dev/v1
kind: DisruptionPolicy
metadata: {name: weekend-upgrade}
spec:
  replace:
    matching:
      matchLabels: {image: old}
  budgets:
  - {nodes: 2, per: 20m, reasons: [Drifted]}
  windows:
  - {action: Allow, schedule: "0 2 * * sat", duration: 4h, timeZone: Europe/Berlin, reasons: [Drifted]}
