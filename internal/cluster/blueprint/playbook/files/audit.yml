# Who did what, and with what result. No object's contents are logged, so no Secret is.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    nonResourceURLs: [/healthz*, /livez*, /readyz*, /version, /metrics, /openapi*, /api, /api/v1, /apis, /apis/*]
  - level: Metadata
    resources: [{group: "", resources: [secrets, serviceaccounts/token]}]
  # What the cluster's own parts do every few seconds would bury the rest.
  - level: None
    verbs: [get, update]
    resources: [{group: coordination.k8s.io, resources: [leases]}]
  - level: None
    verbs: [get, list, watch]
    users: ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"]
  - level: None
    verbs: [get, list, watch]
    userGroups: ["system:nodes"]
  - level: None
    verbs: [list]
    resources: [{group: certificates.k8s.io, resources: [certificatesigningrequests]}]
  - level: Metadata
