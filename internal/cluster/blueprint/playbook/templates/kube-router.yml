apiVersion: v1
kind: ServiceAccount
metadata: {name: slipway-policies, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: slipway-policies}
rules:
  - {apiGroups: [""], resources: [namespaces, pods, services, nodes, endpoints], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: slipway-policies}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slipway-policies}
subjects:
  - {kind: ServiceAccount, name: slipway-policies, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: slipway-policies
  namespace: kube-system
  labels: {k8s-app: slipway-policies}
spec:
  selector:
    matchLabels: {k8s-app: slipway-policies}
  template:
    metadata:
      labels: {k8s-app: slipway-policies}
    spec:
      serviceAccountName: slipway-policies
      priorityClassName: system-node-critical
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers:
        - name: kube-router
          image: {{ cluster.network.policy_image }}
          args:
            - --run-firewall=true
            - --run-router=false
            - --run-service-proxy=false
            - --enable-cni=false
            - --service-cluster-ip-range={{ cluster.network.services }}
            - {{ ('--service-node-port-range=' ~ slipway_apiserver_args.get('service-node-port-range', '30000-32767')) | to_json }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName} } }
            # It need not wait for kube-proxy.
            - {name: KUBERNETES_SERVICE_HOST, value: "{{ cluster.api.address }}"}
            - {name: KUBERNETES_SERVICE_PORT, value: "{{ cluster.api.port }}"}
          readinessProbe:
            httpGet: {path: /healthz, port: 20244}
          livenessProbe:
            httpGet: {path: /healthz, port: 20244}
            initialDelaySeconds: 90
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 48Mi}
          securityContext: {privileged: true}
          volumeMounts:
            - {name: modules, mountPath: /lib/modules, readOnly: true}
            - {name: lock, mountPath: /run/xtables.lock}
      volumes:
        - {name: modules, hostPath: {path: /lib/modules} }
        - {name: lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate} }
