domain: example.org
proxy:
  workers: 4
apps:
{% for name in ['billing', 'catalog', 'checkout', 'images', 'mail', 'reports', 'search', 'users'] %}
  {{ name }}:
    version: 1.{{ loop.index }}.0
    port: {{ 8000 + loop.index }}
    settings:
      log_level: info
      pool_size: {{ 5 * loop.index }}
{% endfor %}
