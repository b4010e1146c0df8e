- import_tasks: user_data.yml

# This is no token yet. From it, the stewards keep one that ends within the hour.
- name: Record the pool {{ pool.name }}
  k8s:
    kubeconfig: "{{ admin_config }}"
    apply: true
    server_side_apply: "{{ server_side }}"
    definition:
      apiVersion: v1
      kind: Secret
      metadata:
        name: slipway-pool-{{ pool.name }}
        namespace: kube-system
        labels: {slipway/pool: "{{ pool.name }}"}
        annotations: {slipway/region: "{{ pool.region }}"}
      data:
        token-id: "{{ pool.token[:6] | b64encode }}"
        token-secret: "{{ pool.token[7:] | b64encode }}"
  no_log: "{{ shows_results }}"
  when: api_answers

- name: Check that the stewards keep the token of {{ pool.name }}
  k8s_info: {kubeconfig: "{{ admin_config }}", kind: Secret, namespace: kube-system, name: "bootstrap-token-{{ pool.token[:6] }}"}
  register: token
  until: token.resources[0].data.expiration is defined
  retries: "{{ polls }}"
  delay: 0.5
  no_log: true
  when: not ansible_check_mode

# A launch template never changes: other settings make one of another name, and Slipway deletes the old one.
- when: pool.region
  delegate_to: localhost
  become: false
  no_log: "{{ shows_results }}"
  vars:
    launch:
      image_id: "{{ pool.image }}"
      instance_type: "{{ pool.instance_type }}"
      key_name: "{{ cluster.aws.key_name or omit }}"
      iam_instance_profile: "{{ cluster.aws.instance_profile or omit }}"
      security_group_ids: "{{ cluster.aws.security_groups or omit }}"
      block_device_mappings: "{{ [{'device_name': pool.root_device, 'ebs': {'volume_size': pool.disk_gib, 'volume_type': 'gp3'} }]
        if pool.disk_gib else omit }}"
      # With one hop, only a pod on the host's network can read the user data.
      metadata_options: {http_endpoint: enabled, http_tokens: required, http_put_response_hop_limit: 1}
      user_data: "{{ user_data | b64encode }}"
    template: "{{ pool.group }}-{{ (launch | dictsort | rejectattr('1', 'eq', omit) | list | to_json(sort_keys=true)
      | hash('sha256'))[:10] }}"
  module_defaults:
    group/aws: {region: "{{ pool.region }}", profile: "{{ cluster.aws.profile or omit }}"}
    ec2_launch_template: "{{ launch }}"
  block:
    - name: Show how the instances of {{ pool.name }} change
      ec2_launch_template: {name: "{{ pool.template }}", source_version: ""}
      check_mode: true
      when: ansible_diff_mode and pool.template not in ['', template]

    - name: Make the launch template of {{ pool.name }}
      ec2_launch_template:
        name: "{{ template }}"
        source_version: ""
        tags: "{{ pool.tags }}"
        purge_tags: false
        tag_specifications: [{resource_type: instance, tags: "{{ pool.tags | combine({'slipway/template': template}) }}"}]
      diff: "{{ ansible_diff_mode and pool.template in ['', template] }}"

    - name: Keep the group {{ pool.group }}
      autoscaling_group:
        name: "{{ pool.group }}"
        launch_template: {launch_template_name: "{{ template if pool.template == template or not ansible_check_mode else pool.template }}"}
        min_size: "{{ pool.min }}"
        max_size: "{{ pool.max }}"
        vpc_zone_identifier: "{{ cluster.aws.subnets or omit }}"
        # Rebalancing would terminate nodes without draining them.
        suspend_processes: [AZRebalance]
        tags:
          - "{{ pool.tags | combine({'Name': pool.group, 'kubernetes.io/cluster/' ~ cluster.name: 'owned'}) }}"
          - "{{ pool.autoscaler_tags | combine({'propagate_at_launch': false}) }}"
        purge_tags: true
        wait_for_instances: false
      when: pool.template or not ansible_check_mode
