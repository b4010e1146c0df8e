docker import /srv/root.tar small
docker run -d --name web --network none small sleep 600
slipway play -i web, -c community.docker.docker site.yml -u web -e '{"expected": "web dark red", "ansible_docker_extra_env": {"COLOUR": "dark red"}}'

# Nothing of Slipway's stays in the container.
test "$(docker exec web find /tmp /var/tmp -mindepth 1 -maxdepth 1 ! -name '.ansible*')" = /tmp/large

# A container that is not there is unreachable.
slipway exec -i absent, -c docker all -m ping >/tmp/said || test $? = 4
grep -i 'UNREACHABLE' /tmp/said
grep -i 'no \(such \)\?container' /tmp/said
