# Chart values for scale sets, through Cluster Autoscaler's gRPC wrapper. See docs/clouds/azure.md.
plugin:
  image: registry.example/ca-external-grpc-cloud-provider-azure-amd64:1.36
  command: [/ca-external-grpc-cloud-provider]
  args:
  - --cloud-provider=azure
  - --node-group-auto-discovery=label:cluster-autoscaler-enabled=true,cluster-autoscaler-name=my-cluster
  env:
  - {name: ARM_SUBSCRIPTION_ID, value: 00000000-0000-0000-0000-000000000000}
  - {name: ARM_RESOURCE_GROUP, value: my-node-resource-group}
  - {name: ARM_USE_WORKLOAD_IDENTITY_EXTENSION, value: "true"}
  # Otherwise a machine that failed to start is listed as running.
  - {name: AZURE_ENABLE_FAST_DELETE_ON_FAILED_PROVISIONING, value: "true"}
serviceAccount:
  annotations:
    azure.workload.identity/client-id: 00000000-0000-0000-0000-000000000000
podLabels:
  azure.workload.identity/use: "true"
cloudConfig:
  grpc_timeout: 60s
extraArgs:
  cloud-settle-time: 6m  # The wrapper may keep a list of instances for 5 minutes.
