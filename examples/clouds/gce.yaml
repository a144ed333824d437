# Chart values for managed instance groups, through Cluster Autoscaler's gRPC wrapper. See docs/clouds/gce.md.
plugin:
  image: registry.example/ca-external-grpc-cloud-provider-gce-amd64:1.36
  command: [/ca-external-grpc-cloud-provider]
  args:
  - --cloud-provider=gce
  - --nodes=0:20:https://www.googleapis.com/compute/v1/projects/my-project/zones/europe-west1-b/instanceGroups/workers-b
  - --nodes=0:20:https://www.googleapis.com/compute/v1/projects/my-project/zones/europe-west1-c/instanceGroups/workers-c
serviceAccount:
  annotations:
    iam.gke.io/gcp-service-account: plimsoll@my-project.iam.gserviceaccount.com
cloudConfig:
  grpc_timeout: 60s  # A resize waits up to 20 s for GCE.
extraArgs:
  balance-similar-node-groups: true  # Each zone is a group of its own.
