replicas: 5
build: "007"
resources:
  requests: {cpu: 1.5, memory: 2000000000}
tolerations: []
nodeSelector: {}
maxNodes: 1000000
cpuLimit: 8
worker: false
