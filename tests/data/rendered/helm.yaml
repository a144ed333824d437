---
# Source: shop/templates/web.yaml
apiVersion: v1
kind: Service
metadata:
  name: shop-web
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
# Source: shop/templates/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-web
  namespace: shop
  annotations:
spec:
  replicas: 5
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels:
        app: web
        build: "007"
    spec:
      nodeSelector:
        {}
      tolerations:
        []
      affinity:
        null
      containers:
        - name: web
          image: shop/web:0.1.0
          args:
            - |
              serve
              ---
              forever
          resources:
            requests:
              cpu: 1.5
              memory: 2e+09

---
# Source: shop/templates/worker.yaml
# Only a comment is left of this when it is switched off.

---
# Source: shop/templates/capacity.yaml
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata:
  name: all
spec:
  limits:
    resources:
      cpu: "8"

---
# Source: shop/templates/capacity.yaml
apiVersion: plimsoll/v1
kind: NodeGroup
metadata:
  name: general
spec:
  maxSize: 1e+06
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
