base:
  '*':
    - app
    - proxy
