{% set traefik = cluster.addons.traefik %}
apiVersion: v1
kind: Namespace
metadata: {name: slipway-traefik}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik, namespace: slipway-traefik}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: slipway-traefik}
rules:
  - {apiGroups: [""], resources: [services, secrets, nodes, namespaces], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: slipway-traefik}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slipway-traefik}
subjects:
  - {kind: ServiceAccount, name: traefik, namespace: slipway-traefik}
---
# It carries no traffic. Traefik copies the addresses in its status to each Ingress.
apiVersion: v1
kind: Service
metadata: {name: addresses, namespace: slipway-traefik}
spec:
  type: LoadBalancer
  loadBalancerClass: slipway/none
  allocateLoadBalancerNodePorts: false
  ports: [{name: web, port: 80, protocol: TCP}, {name: websecure, port: 443, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: traefik
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec: {controller: traefik.io/ingress-controller}
{% if traefik.certificate %}
{% set certificate, key = lookup('file', traefik.certificate), lookup('file', traefik.key) %}
---
apiVersion: v1
kind: Secret
metadata: {name: default-certificate, namespace: slipway-traefik}
data:
  tls.crt: {{ certificate | b64encode }}
  tls.key: {{ key | b64encode }}
  tls.yml: {{ 'tls: {stores: {default: {defaultCertificate: {certFile: /tls/tls.crt, keyFile: /tls/tls.key} } } }' | b64encode }}
{% endif %}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: traefik, namespace: slipway-traefik}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: traefik}
  template:
    metadata:
      labels: {app.kubernetes.io/name: traefik}
{% if traefik.certificate %}
      annotations: {slipway/certificate: "{{ certificate | hash('sha256') }}"}
{% endif %}
    spec:
      serviceAccountName: traefik
      priorityClassName: system-cluster-critical
{% if traefik.on_control_planes %}
      {{ off_pools | to_nice_yaml(indent=2) | indent(6) }}
{% elif traefik.pools is not none %}
      # Its account reads every Secret, and so does any node that it runs on. No node can give itself the first label.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: node-role.kubernetes.io/worker, operator: Exists}]
{% if traefik.pools %}
              - matchExpressions: [{key: slipway/pool, operator: In, values: {{ traefik.pools | to_json }} }]
{% endif %}
{% endif %}
      containers:
        - name: traefik
          image: {{ traefik.image }}
          args:
            - --entrypoints.web.address=:8000
            - --entrypoints.websecure.address=:8443
            - --entrypoints.websecure.http.tls=true
            - --entrypoints.traefik.address=:8080
            - --providers.kubernetesingress
            - --providers.kubernetesingress.ingressendpoint.publishedservice=slipway-traefik/addresses
            - --ping
            - --global.checknewversion=false
{% if traefik.certificate %}
            - --providers.file.filename=/tls/tls.yml
          volumeMounts:
            - {name: certificate, mountPath: /tls, readOnly: true}
{% endif %}
          ports:
            - {name: web, containerPort: 8000, hostPort: 80, protocol: TCP}
            - {name: websecure, containerPort: 8443, hostPort: 443, protocol: TCP}
          readinessProbe:
            httpGet: {path: /ping, port: 8080}
            periodSeconds: 2
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
{% if traefik.certificate %}
      volumes:
        - {name: certificate, secret: {secretName: default-certificate} }
{% endif %}
