root: "{{ scratch }}/{{ inventory_hostname }}"
domain: shop.example
release: 2.4.1
services:
  - {name: cart, port: 8001, workers: 4}
  - {name: search, port: 8002, workers: 2}
  - {name: admin, port: 8003, workers: 1, internal: true}
limits:
  nofile: 65536
  nproc: 4096
