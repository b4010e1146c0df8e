GO ?= go
# Every target compiles the same way, so that they share one build cache.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath
BUILD = $(GO) build -ldflags='-s -w'
TEST_TAGS = realhosts,lab,moto,browser,apiserver,cluster,dist,tools
AGENTS = $(foreach name,amd64 arm64 amd64-core arm64-core,internal/remote/agentbin/linux-$(name).gz)
SOURCES = go.mod go.sum $(shell find cmd internal -type f ! -name '*_test.go' ! -name 'linux-*' ! -path '*/testdata/*')

.PHONY: all dist image test test-race fuzz test-hosts test-lab lab-bundle test-cluster test-dist test-tools test-aws test-browser differential conformance lint demo bench bench-cluster bench-kubespray bench-plan bench-reclass bench-salt docs clean
.DELETE_ON_ERROR:

all: bin/slipway

bin/slipway: $(AGENTS) $(SOURCES)
	$(BUILD) -tags embedagents -o $@ ./cmd/slipway

define PACK_AGENT
{ sha256sum || shasum -a 256; } <$(1) 2>/dev/null | cut -c1-64 >$(@:.gz=.sha256)
gzip -n <$(1) >$@
rm $(1)
endef

internal/remote/agentbin/linux-%.gz: $(SOURCES)
	GOOS=linux GOARCH=$* $(BUILD) -o bin/agent-linux-$* ./cmd/slipway-agent
	$(call PACK_AGENT,bin/agent-linux-$*)

# Without inlining it is a seventh smaller. xz has a filter for x86 code; the one for arm64 is too new for many hosts.
XZ_amd64 = --x86 --lzma2=pb=0,nice=273
XZ_arm64 = --lzma2=lc=2,lp=2,nice=273
internal/remote/agentbin/linux-%-core.gz: $(SOURCES)
	GOOS=linux GOARCH=$* $(BUILD) -tags nohttp -gcflags=all=-l -o bin/core-agent-linux-$* ./cmd/slipway-core-agent
	xz $(XZ_$*) <bin/core-agent-linux-$* >$(@:.gz=.xz)
	@[ $$(wc -c <$(@:.gz=.xz)) -le 2000000 ] || { echo "the core agent has outgrown 2 MB: take a module out of coreModules" >&2; exit 1; }
	$(call PACK_AGENT,bin/core-agent-linux-$*)

# Archives for Linux and macOS, and Debian packages, in dist/. PLATFORMS may name fewer, such as linux/amd64.
dist: $(AGENTS)
	GO='$(GO)' packaging/dist.sh

# A container image with the shims, in bin/slipway-image.tar. It needs root and debootstrap. TAG names it.
image: bin/slipway
	packaging/image.sh

# It lacks the AWS modules and the agents for other machines, which take most of the time to compile.
bin/slipway-demo: $(SOURCES)
	$(BUILD) -tags noaws -o $@ ./cmd/slipway

# Configures three pretend hosts, twice, in a scratch folder that is then removed.
demo: bin/slipway-demo
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && cd examples/web-tier && export SLIPWAY_NO_RECORD=1 && \
	../../$< play -i hosts.ini site.yml -e "scratch=$$scratch" && \
	cat "$$scratch/edge1/etc/balancer.conf" && printf '\nA second run finds nothing to change:\n' && \
	../../$< play -i hosts.ini site.yml -e "scratch=$$scratch" | grep changed=

# Needs what test-hosts needs. BENCH_PEERS lists ansible-playbook programs, and BENCH_HOSTS is 20.
# BENCH_PLAYBOOK is the full path of a playbook to time in place of the examples.
# BENCH may be Converge, FirstContact, Delay, Copy, ManyFiles, Growth, Scale, Hostvars or Largest.
BENCH ?= Converge
bench: bin/slipway
	$(GO) test -tags realhosts -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 60m ./bench

# Needs what test-cluster needs.
bench-cluster: bin/slipway
	$(GO) test -tags cluster -run '^$$' -bench . -benchtime 1x -timeout 30m ./internal/cluster/live

# Needs what test-lab needs, micromamba, and a checkout of Kubespray v2.31.0. Ansible needs its collections.
# KUBESPRAY_BENCH may be Kubespray or ManyWorkers.
KUBESPRAY_BENCH = Kubespray
bench-kubespray: bin/slipway
	KUBESPRAY='$(abspath $(KUBESPRAY))' $(GO) test -tags lab -run '^$$' -bench '$(KUBESPRAY_BENCH)' -benchtime 1x -timeout 90m ./bench/kubespray

# Needs what test-lab needs.
bench-plan: bin/slipway
	$(GO) test -tags lab -run '^$$' -bench . -benchtime 1x ./internal/engine/plantest

# MODEL is a reclass model's folder. BENCH_RECLASS names a real reclass.
bench-reclass: bin/slipway
	MODEL='$(abspath $(MODEL))' $(GO) test -run '^$$' -bench . -benchtime 1x -timeout 30m ./bench/reclass

# BENCH_SALT names a real salt-call. The states write only below a scratch folder.
bench-salt: bin/slipway
	$(GO) test -run '^$$' -bench . -benchtime 1x -timeout 30m ./bench/salt

docs: bin/slipway
	bin/slipway doc --markdown >docs/modules.md

test:
	$(GO) test ./...

# Needs a C compiler. Some of the commands' tests drive the runners; each process that they start reports to a file.
RACE = CGO_ENABLED=1 $(GO) test -race -vet=off -tags noaws
RACE_COMMANDS = TestScripts/^(concurrency|steps|resume_safety)$$|TestRecordedAtOnce|TestRecorded/^salt_master$$|TestResumeCollects|TestAgentDiesInABatch|TestInterrupt
test-race:
	GORACE=atexit_sleep_ms=0 $(RACE) ./internal/engine ./internal/wire ./internal/remote ./internal/reclass ./internal/record ./internal/salt/master ./internal/host/process ./internal/ui
	@reports=$$(mktemp -d) && trap 'rm -rf "$$reports"' EXIT && \
	GORACE="atexit_sleep_ms=0 log_path=$$reports/race" $(RACE) -run '$(RACE_COMMANDS)' ./cmd/slipway; \
	status=$$?; for report in "$$reports"/*; do [ ! -f "$$report" ] || { cat "$$report"; status=1; }; done; exit $$status

# Runs each fuzz test for FUZZTIME. An input that fails is saved in its package's testdata/fuzz, and becomes a test.
FUZZTIME = 30s
fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' internal | sed 's|/[^/]*:func | |' | sort | while read -r package name; do \
		echo "$$package $$name" && $(GO) test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -parallel 1 ./$$package || exit; done

# These need root, openssh-server, sudo and iproute2. They run in namespaces of their own.
test-hosts:
	$(GO) test -tags realhosts ./internal/remote
	$(GO) test -tags realhosts -run "^($$(sed -n 's/^func \(Test[A-Za-z]*\)(t .*/\1/p' \
		$$(grep -l '^//go:build realhosts' cmd/slipway/*.go) | paste -sd '|'))$$" ./cmd/slipway

# These need root. The first run builds the lab's Debian image, which stays in /var/lib/slipway/lab.
test-lab: bin/slipway
	@for tool in debootstrap ip nft rsync ssh; do command -v $$tool >/dev/null || missing=1; done; [ -z "$$missing" ] || { \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
			debootstrap debian-archive-keyring iproute2 nftables openssh-client rsync; }
	$(GO) test -tags lab -p 1 -count 1 -timeout 20m $(sort $(dir $(shell grep -rl '^//go:build lab' ./internal)))

# Makes the bundle for "cluster up --lab" out of what the package registries have. It needs what test-lab needs, and micromamba.
lab-bundle: bin/slipway
	$(GO) test -tags cluster -count 1 -timeout 30m -run TestBundle ./internal/cluster/live

# Needs what lab-bundle needs, and moto_server for the pools. With SHORT=1 it stops after one cluster is up.
test-cluster: bin/slipway
	$(GO) test -tags cluster -count 1 -timeout 90m -skip TestBundle $(if $(SHORT),-short) ./internal/cluster/live
	PATH="$$(ls -d "$${XDG_CACHE_HOME:-$$HOME/.cache}"/slipway-bench/kubernetes-*/bin | tail -n 1):$$PATH" && \
	$(GO) test -tags apiserver -count 1 -run APIServer ./internal/kube ./cmd/slipway \
	$(if $(SHORT),,&& $(GO) test -tags apiserver,lab -count 1 ./internal/host/staticpod)

# Compares generated playbooks with real Ansible. PEERS lists ansible-playbook programs. THROWAWAY=1 adds
# the cases that change accounts, which need root.
SEED = 1
CASES = 200
differential: bin/slipway
	PEERS='$(or $(PEERS),$(error name an ansible-playbook with PEERS=))' SLIPWAY='$(abspath bin/slipway)' SEED=$(SEED) CASES=$(CASES) \
		SHRINK=$(or $(SHRINK),3) ANSWERS='$(abspath $(ANSWERS))' $(GO) test -count 1 -timeout 0 -v ./internal/ansible/differential

# Runs Ansible's own integration tests, from the checkout ANSIBLE, as root. They change the machine, so this needs THROWAWAY=1.
# CORE is a Python environment with that release. TARGETS names targets; by default they are those that are known to pass.
conformance: bin/slipway
	ANSIBLE='$(abspath $(ANSIBLE))' CORE='$(abspath $(CORE))' SLIPWAY='$(abspath bin/slipway)' \
		$(GO) test -count 1 -timeout 0 -v ./internal/ansible/conformance

# Needs what test-lab needs.
test-dist: dist
	$(GO) test -tags dist -count 1 ./packaging

# Needs what test-lab needs, and on PATH molecule, ansible-lint, packer, and ara with its server.
test-tools: image
	$(GO) test -tags tools -count 1 -timeout 30m ./internal/ansible/tooltest

# These need moto_server on PATH, and start it on loopback. The recorded answers are those of the version in .ci/run.
test-aws:
	$(GO) test -tags moto -count 1 -parallel 4 -run TestAWS ./cmd/slipway

# This needs chromium on PATH, or named by CHROMIUM. SLIPWAY_SCREENSHOTS may name a folder for pictures.
test-browser:
	$(GO) test -tags browser ./internal/report

lint:
	golangci-lint run --build-tags $(TEST_TAGS) ./...
	$(GO) vet -tags $(TEST_TAGS) ./...
	ruff check
	ruff format --check
	mypy

clean:
	rm -rf bin dist internal/remote/agentbin/linux-*
