# As loose as upstream's CRD: any selector operator passes, and soft, hard and upcoming are pruned.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: capacityquotas.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  scope: Cluster
  names: {kind: CapacityQuota, plural: capacityquotas}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [limits]
            properties:
              selector: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
              limits: &amounts
                type: object
                required: [resources]
                properties:
                  resources:
                    type: object
                    additionalProperties: {x-kubernetes-int-or-string: true}
          status:
            type: object
            properties:
              used: *amounts
              observedGeneration: {type: integer}
              conditions: {type: array, items: *anything}
