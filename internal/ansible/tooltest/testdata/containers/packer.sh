# Packer's docker builder runs one command at a time, so each user's agent must make way for the next.
docker import /srv/root.tar base
CHECKPOINT_DISABLE=1 packer build -color=false packer.json
test "$(docker run --rm --network none --entrypoint cat built:latest /tmp/users | tr '\n' ' ')" = "root web root raw web "

# The image holds no agent.
test -z "$(docker run --rm --network none --entrypoint find built:latest / -xdev -name 'slipway*')"
