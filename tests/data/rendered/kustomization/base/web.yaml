apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  creationTimestamp: null
spec:
  template:
    metadata:
      labels: {build: "007"}
    spec:
      containers:
      - name: web
        image: shop/web
        resources:
          limits: &size {cpu: 1500m, memory: 2G}
          requests: *size
status: {}
