# The image runs a job as AWX has it run: through ansible-runner's worker, here as a user that it does not know.
docker load -i /built/slipway-image.tar
docker run --rm --network none slipway:latest ansible-playbook --version | grep -i slipway
docker run --rm --network none --user 4321:0 -v /cases/job:/job:ro slipway:latest sh -ec \
	'cp -r /job given; mkdir taken; ansible-runner transmit given -p site.yml | ansible-runner worker | ansible-runner process taken; cat taken/artifacts/job_events/*' >/tmp/said
grep -o '"event": "runner_on_ok"' /tmp/said
grep -o '"stdout": "4321"' /tmp/said
