# DisruptionPolicy: when nodes may be removed or replaced, and which are due to be.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: disruptionpolicies.autoscaling.plimsoll.dev
spec:
  group: autoscaling.plimsoll.dev
  scope: Cluster
  names:
    kind: DisruptionPolicy
    listKind: DisruptionPolicyList
    plural: disruptionpolicies
    singular: disruptionpolicy
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Selected, type: integer, jsonPath: .status.selected}
    - {name: Done, type: integer, jsonPath: .status.done}
    - {name: Due, type: integer, jsonPath: .status.due}
    - {name: Under Way, type: integer, jsonPath: .status.underWay}
    - {name: Allowed, type: integer, jsonPath: .status.allowed}
    - {name: Waiting For, type: string, jsonPath: .status.waitingFor}
    - {name: Next Window, type: string, jsonPath: .status.nextWindow}
    - {name: Paused, type: boolean, jsonPath: .spec.paused}
    - {name: Valid, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Says when the nodes that a selector matches may be disrupted. Every policy that selects a node binds it.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            properties:
              selector: &selector
                description: Nodes, by their labels. Absent or empty, it selects every node.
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
              paused:
                description: Begins nothing new, and undoes each step that has evicted nothing. Scale-ups go on.
                type: boolean
              minNodeAge: &duration
                description: A duration, such as 30m or 720h.
                type: string
                pattern: '^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
              replace:
                description: Each field turns one kind of replacement on for the selected nodes.
                type: object
                properties:
                  underutilized:
                    description: Swap nodes for cheaper ones.
                    type: boolean
                  matching: *selector
                  createdBefore:
                    description: From this time on, roll the nodes that were created before it.
                    type: string
                    format: date-time
                  olderThan: *duration
                  unhealthyFor: *duration
              budgets:
                description: How many nodes may be under way at once or, with per, begun in any such period.
                type: array
                maxItems: 100
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [nodes]
                  properties:
                    nodes:
                      description: A number, or a percentage of the selected nodes, rounded up.
                      x-kubernetes-int-or-string: true
                      anyOf: [{type: integer}, {type: string}]
                      minimum: 0
                      maximum: 999999999
                      pattern: '^([0-9]{1,9}|([0-9]{1,2}|100)%)$'
                    per: *duration
                    reasons: &reasons
                      description: Absent or empty, it is for every reason.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: string
                        enum: [Empty, Underutilized, Drifted, Expired, Unhealthy]
              windows:
                description: A reason that has Allow windows may begin only inside one. Deny wins.
                type: array
                maxItems: 100
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [action]
                  properties:
                    action: {type: string, enum: [Allow, Deny]}
                    schedule:
                      description: When it opens, as for a CronJob.
                      type: string
                      pattern: '^\s*(@[A-Za-z]+|([-0-9A-Za-z*?,/]+\s+){4}[-0-9A-Za-z*?,/]+)\s*$'
                    duration: *duration
                    timeZone:
                      description: Of the schedule, such as Europe/Berlin. The default is UTC.
                      type: string
                    from: {type: string, format: date-time}
                    until: {type: string, format: date-time}
                    reasons: *reasons
                  x-kubernetes-validations:
                  - rule: has(self.schedule) == has(self.duration) && (has(self.schedule) || has(self.from) || has(self.until))
                    message: a window needs a schedule and a duration, or from and until
                  - rule: '!has(self.from) || !has(self.until) || self.from < self.until'
                    message: until must be after from
          status:
            type: object
            properties:
              observedGeneration: {type: integer, format: int64}
              selected: {type: integer}
              done:
                description: Nodes that the present roll, or else the last, has replaced or removed.
                type: integer
              due:
                description: Nodes that are to be replaced, and have not begun.
                type: integer
              underWay:
                description: Nodes that are being replaced or removed, for any reason.
                type: integer
              allowed:
                description: How many more this policy lets begin now.
                type: integer
              waitingFor:
                description: What the roll waits for. The condition Progressing says more.
                type: string
              nextWindow: {type: string, format: date-time}
              conditions:
                description: Whether the policy is valid, and its roll is progressing.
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
