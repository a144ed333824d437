# Chart values for Auto Scaling groups, through Cluster Autoscaler's gRPC wrapper. See docs/clouds/aws.md.
plugin:
  image: registry.example/ca-external-grpc-cloud-provider-aws-amd64:1.36
  command: [/ca-external-grpc-cloud-provider]
  args:
  - --cloud-provider=aws
  - --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/my-cluster
  env:
  - {name: AWS_REGION, value: eu-west-1}
serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/plimsoll
cloudConfig:
  grpc_timeout: 30s  # One call may make several requests to AWS, with retries.
