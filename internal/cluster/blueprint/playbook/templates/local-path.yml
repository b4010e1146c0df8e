{% set name = 'slipway-local-path' %}
{% set account = [{'kind': 'ServiceAccount', 'name': name, 'namespace': name}] | to_json %}
apiVersion: v1
kind: Namespace
metadata: {name: {{ name }} }
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ name }}, namespace: {{ name }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ name }} }
rules:
  - {apiGroups: [""], resources: [nodes, persistentvolumeclaims], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ name }} }
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ name }} }
subjects: {{ account }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ name }}, namespace: {{ name }} }
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [""], resources: [configmaps, pods/log], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ name }}, namespace: {{ name }} }
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ name }} }
subjects: {{ account }}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local-path
  annotations: {storageclass.kubernetes.io/is-default-class: "{{ is_default | bool | lower }}"}
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: ConfigMap
metadata: {name: local-path-config, namespace: {{ name }} }
data:
  config.json: '{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/var/lib/local-path"]}]}'
  # Any user of a pod may write to its volume, but no user of the host may reach it.
  setup: chmod 700 "${VOL_DIR%/*}" && mkdir -p -m 777 "$VOL_DIR"
  teardown: rm -rf "$VOL_DIR"
  helperPod.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: helper-pod}
    spec:
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers: [{name: helper-pod, image: "{{ cluster.addons.local_path.helper }}"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: local-path, namespace: {{ name }} }
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: local-path}
  template:
    metadata:
      labels: {app.kubernetes.io/name: local-path}
    spec:
      serviceAccountName: {{ name }}
{% if off_pools %}
      # Its account starts pods that mount any node's disk.
      {{ off_pools | to_nice_yaml(indent=2) | indent(6) }}
{% endif %}
      containers:
        - name: provisioner
          image: {{ cluster.addons.local_path.image }}
          command: [local-path-provisioner, start, --config, /config/config.json, --service-account-name, {{ name }}]
          env: [{name: POD_NAMESPACE, value: {{ name }} }]
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: config, mountPath: /config}]
      volumes: [{name: config, configMap: {name: local-path-config} }]
