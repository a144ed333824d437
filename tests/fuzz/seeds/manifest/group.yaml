apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: a}
spec: {minSize: 1, maxSize: 1e+06, targetSize: 2, pricePerHour: 0.1, nodeSelector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, status: {allocatable: {cpu: 3920m}}}}
