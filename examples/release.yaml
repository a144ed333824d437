# The next release of shop/web, as `helm template` would print it. Each pod asks for more cpu.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 14
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: "web:2", resources: {requests: {cpu: 1800m, memory: 2Gi}}}
