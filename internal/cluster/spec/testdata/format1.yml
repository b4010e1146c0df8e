# Every key of format 1. Later releases must read this file as it is.
format: 1
name: production
version: 1.34.3
api:
  address: 192.0.2.10
  port: 9443
  balancer: keepalived
  names: [api.example.com, "*.k8s.example.com", 198.51.100.7]
inventory: .
ssh: {user: ops, port: 2222, key: format1.yml}
hosts:
  - {name: cp1, address: cp1.example.com, node_address: 192.0.2.11, role: control-plane}
  - {name: cp2, address: 192.0.2.12, role: control-plane}
  - {name: cp3, address: 192.0.2.13, role: both, labels: {disk: ssd}, vars: {ansible_port: 22}}
  - {target: "web*", role: worker}
network:
  plugin: calico
  pods: 10.32.0.0/12
  services: 10.96.0.0/20
  manifest: format1.yml
addons:
  traefik: {certificate: format1.yml, key: format1.yml}
  headlamp: true
  manifests: [format1.yml]
  charts:
    - {name: db, chart: postgres, repository: "https://charts.example.com", version: "1.2", namespace: data, values: {greeting: "{{ hello }}"}}
pools:
  - name: compute
    instance_type: m7i.large
    image: ami-0123456789abcdef0
    size: {min: 1, max: 5}
    disk_gib: 40
    labels: {tier: batch}
    taints: ["batch=only:NoSchedule", "example.com/spot:NoExecute"]
  - name: metal
aws:
  region: eu-west-1
  profile: ops
  subnets: [subnet-0123456789abcdef0]
  security_groups: [sg-0123456789abcdef0]
  key_name: ops
  instance_profile: node
source:
  bundle: site.tar
  mirror: https://mirror.example.com/
  registry: registry.example.com:5000/mirror
  images: [nginx:1.29]
blueprint: .
vars:
  slipway_patience: 600
