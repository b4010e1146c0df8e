# Runs one playbook from four controllers at once. Each pod takes the slice of its index.
#
#   kubectl create configmap playbook --from-file site.yml --from-file hosts.ini
#   kubectl create secret generic ssh --from-file key --from-file known_hosts
#   kubectl apply -f job.yml
apiVersion: batch/v1
kind: Job
metadata:
  name: slipway
spec:
  completionMode: Indexed
  completions: 4 # the N of --slice
  parallelism: 4
  # A slice that fails is not run again unasked, and does not stop the others.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: slipway
          image: registry.example/slipway # any image of yours that has the binary
          command: [/usr/local/bin/slipway, play, -i, hosts.ini, site.yml, --slice, $(INDEX)/4, --no-record,
                    --private-key, /ssh/key, --ssh-common-args, -o UserKnownHostsFile=/ssh/known_hosts]
          workingDir: /playbook
          env:
            - name: INDEX
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}
          volumeMounts:
            - {name: playbook, mountPath: /playbook}
            - {name: ssh, mountPath: /ssh}
      volumes:
        - {name: playbook, configMap: {name: playbook}}
        - {name: ssh, secret: {secretName: ssh, defaultMode: 0400}}
