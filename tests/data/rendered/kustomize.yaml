apiVersion: v1
data:
  colour: blue
kind: ConfigMap
metadata:
  labels:
    app: web
  name: shop-settings-6g6gd9868f
  namespace: shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: null
  labels:
    app: web
  name: shop-web
  namespace: shop
spec:
  replicas: 5
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
        build: "007"
    spec:
      containers:
      - image: shop/web
        name: web
        resources:
          limits:
            cpu: 1500m
            memory: 2G
          requests:
            cpu: 1500m
            memory: 2G
status: {}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata:
  name: all
spec:
  limits:
    resources:
      cpu: 8
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata:
  name: general
spec:
  maxSize: 1000000
  template:
    status:
      capacity:
        cpu: 4
        memory: 16Gi
        pods: 110
