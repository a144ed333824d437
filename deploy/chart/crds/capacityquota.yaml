# CapacityQuota: Cluster Autoscaler's resource, with soft and hard limits, prices, devices, scopes and upcoming usage added.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: capacityquotas.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  scope: Cluster
  names:
    kind: CapacityQuota
    listKind: CapacityQuotaList
    plural: capacityquotas
    singular: capacityquota
    shortNames: [cq]
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns: &columns
    - {name: Used/Limit, type: string, jsonPath: .status.summary}
    - {name: Price/Hour, type: string, jsonPath: .status.used.pricePerHour, priority: 1}
    - {name: Exceeded, type: string, jsonPath: '.status.conditions[?(@.type=="Exceeded")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Used, type: string, jsonPath: .status.used.resources, priority: 1}
    - {name: Upcoming, type: string, jsonPath: .status.upcoming.resources, priority: 1}
    - {name: Limits, type: string, jsonPath: .spec.limits.resources, priority: 1}
    - {name: Soft, type: string, jsonPath: .spec.limits.soft.resources, priority: 1}
    - {name: Hard, type: string, jsonPath: .spec.limits.hard.resources, priority: 1}
    - {name: Selector, type: string, jsonPath: .spec.selector, priority: 1}
    schema: &schema
      openAPIV3Schema:
        description: Limits the summed capacity of the nodes that a selector matches.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Which nodes count, and how much they may add up to.
            type: object
            required: [limits]
            properties:
              scopeSelector:
                description: The launches that the quota is checked for. Usage counts every selected node.
                type: object
                properties:
                  matchExpressions:
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required: [scopeName, operator, values]
                      properties:
                        scopeName: {type: string, enum: [LaunchReason]}
                        operator: {type: string, enum: [In, NotIn]}
                        values:
                          type: array
                          minItems: 1
                          x-kubernetes-list-type: atomic
                          items:
                            type: string
                            enum: [PendingPods, MinSize, Buffer, ProvisioningRequest, Underutilized, Drifted, Expired, Unhealthy]
              selector:
                description: The nodes that count. Absent or empty, it selects every node.
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  matchLabels:
                    description: Labels that a node must have.
                    type: object
                    additionalProperties: &labelValue
                      type: string
                      maxLength: 63
                      pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'
                    x-kubernetes-validations:
                    - rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                      message: each key must be a label key, such as pool or example.com/pool
                  matchExpressions:
                    description: Conditions that a node's labels must all meet.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key:
                          type: string
                          allOf:
                          - pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'
                          - pattern: '^([^/]{1,253}/)?[^/]+$'
                        operator:
                          type: string
                          enum: [In, NotIn, Exists, DoesNotExist]
                        values:
                          type: array
                          x-kubernetes-list-type: atomic
                          items: *labelValue
                      x-kubernetes-validations:
                      - rule: >-
                          (self.operator == 'In' || self.operator == 'NotIn') ==
                          (has(self.values) && size(self.values) > 0)
                        message: In and NotIn need at least one value, and Exists and DoesNotExist take none
              limits:
                description: The most that the selected nodes may add up to.
                type: object
                properties:
                  resources: &limits
                    description: >-
                      Whole quantities by name: nodes, any resource of a node's capacity, or a GPU type.
                      Directly under limits, they are soft limits.
                    type: object
                    maxProperties: 20
                    additionalProperties: &whole
                      x-kubernetes-int-or-string: true
                      anyOf: [{type: integer}, {type: string}]
                      minimum: 0
                      maxLength: 64  # Unbounded, the rules would pass the server's cost budget.
                      pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,2})?$'
                      x-kubernetes-validations:
                      # isInteger() is false for whole numbers that are held as decimals, such as 1.5Gi
                      # and 100Ti. Past 1e15 a float no longer finds the nearest integer.
                      - rule: >-
                          type(self) == int || [quantity(self)].all(q, q.asApproximateFloat() > 1e15 ||
                          q.sub(int(q.asApproximateFloat() + 0.5)).asApproximateFloat() == 0.0)
                        message: must be a whole number
                    x-kubernetes-validations:
                    - rule: self.all(name, size(name) <= 63)
                      message: a name may have at most 63 characters
                  soft:
                    description: Limits on scale-up. A replacement may pass them while old and new nodes overlap.
                    type: object
                    properties:
                      resources: *limits
                      pricePerHour: &price
                        description: What the nodes may cost an hour, such as "52.50". A fraction needs the quotes.
                        x-kubernetes-int-or-string: true
                        anyOf: [{type: integer}, {type: string}]
                        minimum: 0
                        maximum: 999999999
                        maxLength: 16
                        pattern: '^([0-9]{1,9}(\.[0-9]{1,6})?|\.[0-9]{1,6})$'
                      draDevices: &devices
                        description: By DeviceClass, how many devices the nodes may publish, allocated or not.
                        type: object
                        maxProperties: 20
                        additionalProperties: *whole
                        x-kubernetes-validations:
                        - rule: self.all(name, !format.dns1123Subdomain().validate(name).hasValue())
                          message: each key must be the name of a DeviceClass, such as gpu.example.com
                  hard:
                    description: Limits that no request may pass, with draining and overlapping nodes counted.
                    type: object
                    properties:
                      resources: *limits
                      pricePerHour: *price
                      draDevices: *devices
                x-kubernetes-validations:
                - rule: >-
                    !has(self.soft) || !has(self.soft.pricePerHour) || !has(self.hard) || !has(self.hard.pricePerHour) ||
                    quantity(string(self.soft.pricePerHour)).compareTo(quantity(string(self.hard.pricePerHour))) <= 0
                  message: soft.pricePerHour is above its hard limit
                - rule: >-
                    !has(self.soft) || !has(self.soft.resources) || !has(self.hard) || !has(self.hard.resources) ||
                    self.soft.resources.all(name, !(name in self.hard.resources) ||
                    quantity(string(self.soft.resources[name])).compareTo(quantity(string(self.hard.resources[name]))) <= 0)
                  message: a limit in soft.resources is above its hard limit
                - rule: >-
                    !has(self.soft) || !has(self.soft.draDevices) || !has(self.hard) || !has(self.hard.draDevices) ||
                    self.soft.draDevices.all(name, !(name in self.hard.draDevices) ||
                    quantity(string(self.soft.draDevices[name])).compareTo(quantity(string(self.hard.draDevices[name]))) <= 0)
                  message: a limit in soft.draDevices is above its hard limit
                - rule: >-
                    !has(self.resources) || !has(self.hard) || !has(self.hard.resources) ||
                    self.resources.all(name, !(name in self.hard.resources) ||
                    quantity(string(self.resources[name])).compareTo(quantity(string(self.hard.resources[name]))) <= 0)
                  message: a limit in resources is above its hard limit
                - rule: >-
                    !has(self.resources) || !has(self.soft) || !has(self.soft.resources) ||
                    self.resources.all(name, !(name in self.soft.resources) ||
                    quantity(string(self.resources[name])).compareTo(quantity(string(self.soft.resources[name]))) == 0)
                  message: resources and soft.resources set the same soft limit, and must agree
          status:
            description: Usage, as the autoscaler last counted it.
            type: object
            properties:
              observedGeneration:
                description: The generation that this status describes.
                type: integer
                format: int64
              summary:
                description: Usage against each limit, rounded and worded for people.
                type: string
              used:
                description: Each limited name, summed over registered nodes.
                type: object
                properties:
                  pricePerHour: {type: string}
                  resources: &usage
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf: [{type: integer}, {type: string}]
                      pattern: '^[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                  draDevices: *usage
              upcoming:
                description: The same for nodes that were asked for and have not registered. Absent when there are none.
                type: object
                properties:
                  pricePerHour: {type: string}
                  resources: *usage
                  draDevices: *usage
              conditions:
                description: Whether the quota is valid, reconciled and exceeded.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string, maxLength: 316}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string, maxLength: 1024}
                    message: {type: string, maxLength: 32768}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer, format: int64, minimum: 0}
  - name: v1alpha1
    served: true
    storage: false
    subresources: {status: {}}
    additionalPrinterColumns: *columns
    schema: *schema
