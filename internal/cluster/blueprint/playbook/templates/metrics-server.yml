{% set name = 'slipway-metrics-server' %}
{% set account = [{'kind': 'ServiceAccount', 'name': name, 'namespace': 'kube-system'}] | to_json %}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: {{ name }}, namespace: kube-system, port: 443}
  # It makes its own certificate. Those of the kubelets it does verify.
  insecureSkipTLSVerify: true
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ name }} }
rules:
  - {apiGroups: [""], resources: [nodes/metrics], verbs: [get]}
  - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-metrics-reader
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ name }} }
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ name }} }
subjects: {{ account }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ name }}, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: {{ account }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ name }}, namespace: kube-system}
spec:
  selector: {app.kubernetes.io/name: {{ name }} }
  ports: [{port: 443, targetPort: 4443, protocol: TCP}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ name }}, namespace: kube-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ name }}, namespace: kube-system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: {{ name }} }
  template:
    metadata:
      labels: {app.kubernetes.io/name: {{ name }} }
    spec:
      serviceAccountName: {{ name }}
      priorityClassName: system-cluster-critical
      containers:
        - name: metrics-server
          image: {{ cluster.addons.metrics_server.image }}
          args: [--cert-dir=/tmp, --secure-port=4443, --kubelet-preferred-address-types=InternalIP, --metric-resolution=15s]
          readinessProbe:
            httpGet: {path: /readyz, port: 4443, scheme: HTTPS}
            periodSeconds: 3
          livenessProbe:
            httpGet: {path: /livez, port: 4443, scheme: HTTPS}
            initialDelaySeconds: 60
          resources:
            requests: {cpu: 100m, memory: 200Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: certificate, mountPath: /tmp}]
      volumes: [{name: certificate, emptyDir: {} }]
