GO ?= go
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -ldflags='-s -w'
AGENTS = internal/remote/agentbin/linux-amd64.gz internal/remote/agentbin/linux-arm64.gz
SOURCES = go.mod go.sum $(shell find cmd internal -name '*.go' ! -name '*_test.go')

.PHONY: all test test-hosts lint demo bench clean
.DELETE_ON_ERROR:

all: bin/slipway

bin/slipway: $(AGENTS) $(SOURCES)
	$(BUILD) -tags embedagents -o $@ ./cmd/slipway

internal/remote/agentbin/linux-%.gz: $(SOURCES)
	GOOS=linux GOARCH=$* $(BUILD) -o bin/agent-linux-$* ./cmd/slipway-agent
	{ sha256sum || shasum -a 256; } <bin/agent-linux-$* 2>/dev/null | cut -c1-64 >$(@:.gz=.sha256)
	gzip -n <bin/agent-linux-$* >$@
	rm bin/agent-linux-$*

test:
	$(GO) test ./...

# These need root, openssh-server, sudo and iproute2. They run in namespaces of their own.
test-hosts:
	$(GO) test -tags realhosts ./internal/remote/... ./internal/cli/...

lint:
	golangci-lint run --build-tags realhosts,lab ./...
	$(GO) vet -tags realhosts,lab ./...

clean:
	rm -rf bin $(AGENTS) $(AGENTS:.gz=.sha256)
