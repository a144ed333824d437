# ProvisioningRequest: room for a set of pods, asked for before they exist. It takes Cluster Autoscaler's objects.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequests.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  scope: Namespaced
  names:
    kind: ProvisioningRequest
    listKind: ProvisioningRequestList
    plural: provisioningrequests
    singular: provisioningrequest
    shortNames: [provreq, provreqs]
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns: &columns
    - {name: Class, type: string, jsonPath: .spec.provisioningClassName}
    - {name: Provisioned, type: string, jsonPath: '.status.conditions[?(@.type=="Provisioned")].status'}
    - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Provisioned")].reason'}
    - {name: Failed, type: string, jsonPath: '.status.conditions[?(@.type=="Failed")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Expired, type: string, jsonPath: '.status.conditions[?(@.type=="BookingExpired")].status', priority: 1}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Provisioned")].message', priority: 1}
    schema: &schema
      openAPIV3Schema:
        description: Asks for room for all of some pods at once, or whether there is room.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The pods, and what to do for them.
            type: object
            required: [podSets, provisioningClassName]
            x-kubernetes-validations:
            - rule: self == oldSelf
              message: a request cannot change, so make a new one
            properties:
              provisioningClassName:
                description: >-
                  best-effort-atomic-scale-up.autoscaling.x-k8s.io buys nodes for all the pods or for none.
                  check-capacity.autoscaling.x-k8s.io buys nothing. Any other class is left to its own controller.
                type: string
                maxLength: 253
                pattern: &name '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
              podSets:
                description: Each is a number of like pods.
                type: array
                minItems: 1
                maxItems: 32
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [podTemplateRef, count]
                  properties:
                    count: {type: integer, format: int32, minimum: 1}
                    podTemplateRef:
                      type: object
                      required: [name]
                      properties:
                        name:
                          description: A PodTemplate in the request's namespace.
                          type: string
                          maxLength: 253
                          pattern: *name
              parameters:
                description: Settings that the class reads.
                type: object
                maxProperties: 100
                additionalProperties: {type: string, maxLength: 255}
          status:
            description: How far the request has come.
            type: object
            properties:
              provisioningClassDetails:
                description: Whatever another class's controller has to add. Plimsoll writes none.
                type: object
                maxProperties: 64
                additionalProperties: {type: string, maxLength: 32768}
              conditions:
                description: Accepted, Provisioned, BookingExpired and Failed.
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
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    subresources: {status: {}}
    additionalPrinterColumns: *columns
    schema: *schema
