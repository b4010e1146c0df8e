#cloud-config
# Joins the pool {{ pool.name }} of the cluster {{ cluster.name }}, with kubelet's settings {{ (kubelet_config | to_json(sort_keys=true) | hash("sha256"))[:8] }}.
{# EC2 takes 16 KB, so comments go, and so does indentation that means nothing. #}
write_files:
{% for file in node_files + network_files + pool_files %}
- path: {{ file.path }}
  permissions: "{{ '0600' if file in pool_files else '0644' }}"
  content: |
    {{ lookup('template', file.template, convert_data=false, template_vars={'is_user_data': true}) | regex_replace('(?m)^ *(#.*)?\n' ~ ('|^ +' if file.template in ['step.sh', 'network.sh', 'runtime.sh'] else ''), '') | trim | indent(4) }}
{% endfor %}
runcmd:
- [bash, /opt/slipway/join.sh]
