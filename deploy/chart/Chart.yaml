apiVersion: v2
name: plimsoll
description: A Kubernetes node autoscaler that never passes a hard limit
type: application
version: 0.1.0
appVersion: 0.1.0
