# Otherwise both replicas start on whichever node is ready first, and DNS goes down with it.
spec:
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {k8s-app: kube-dns}}
          matchLabelKeys: [pod-template-hash]
      # With a probe every ten seconds, a replica that has started waits that long for its first query.
      containers:
        - name: coredns
          readinessProbe: {periodSeconds: 1, failureThreshold: 30}
