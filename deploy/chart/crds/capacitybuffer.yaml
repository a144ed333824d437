# CapacityBuffer: room that is kept free for pods to come. It takes Cluster Autoscaler's objects.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: capacitybuffers.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  scope: Namespaced
  names:
    kind: CapacityBuffer
    listKind: CapacityBufferList
    plural: capacitybuffers
    singular: capacitybuffer
    shortNames: [cb]
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns: &columns
    - {name: Replicas, type: integer, jsonPath: .status.replicas}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="ReadyForProvisioning")].status'}
    - {name: Provisioning, type: string, jsonPath: '.status.conditions[?(@.type=="Provisioning")].status'}
    - {name: Limited, type: string, jsonPath: '.status.conditions[?(@.type=="LimitedByQuotas")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Template, type: string, jsonPath: .status.podTemplateRef.name, priority: 1}
    - {name: Workload, type: string, jsonPath: .spec.scalableRef.name, priority: 1}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Provisioning")].message', priority: 1}
    schema: &schema
      openAPIV3Schema:
        description: Keeps room free for a number of like pods.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: What kind of pod, and how many.
            type: object
            x-kubernetes-validations:
            - rule: '!has(self.podTemplateRef) || !has(self.scalableRef)'
              message: give podTemplateRef or scalableRef, and not the two together
            - rule: '!has(self.podTemplateRef) || has(self.replicas) || has(self.limits)'
              message: podTemplateRef needs replicas or limits, to say how many pods
            properties:
              provisioningStrategy:
                description: A buffer with any strategy but the default is left to its own controller.
                type: string
                default: buffer.x-k8s.io/active-capacity
              podTemplateRef: &template
                description: The PodTemplate, in the buffer's namespace, that the pods are like.
                type: object
                required: [name]
                properties:
                  name: {type: string, minLength: 1}
              scalableRef:
                description: A workload, in the buffer's namespace, whose pods they are like.
                type: object
                required: [kind, name]
                properties:
                  apiGroup: {type: string}
                  kind: {type: string, minLength: 1}
                  name: {type: string, minLength: 1}
              replicas:
                description: How many pods. With percentage too, the larger count holds.
                type: integer
                format: int32
                minimum: 0
              percentage:
                description: How many pods for every 100 of the workload's replicas, rounded up.
                type: integer
                format: int32
                minimum: 0
              limits:
                description: The most that the pods may request in all. Given alone, it sets the count.
                type: object
                additionalProperties:
                  x-kubernetes-int-or-string: true
                  anyOf: [{type: integer}, {type: string}]
                  pattern: '^[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
          status:
            description: The spec, as the autoscaler last worked it out.
            type: object
            properties:
              replicas:
                description: The count, after limits and the namespace's ResourceQuotas.
                type: integer
                format: int32
              podTemplateRef: *template
              podTemplateGeneration:
                description: The generation of the PodTemplate that was read.
                type: integer
                format: int64
              provisioningStrategy: {type: string}
              conditions:
                description: ReadyForProvisioning, Provisioning and LimitedByQuotas.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string, maxLength: 316}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string, minLength: 1, maxLength: 1024}
                    message: {type: string, maxLength: 32768}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer, format: int64, minimum: 0}
  - name: v1alpha1
    served: true
    storage: false
    deprecated: true
    subresources: {status: {}}
    additionalPrinterColumns: *columns
    schema: *schema
