# `make test` is all that a new machine needs. The other targets want micromamba
# for the tools that Debian does not have.
TOOLS := $(CURDIR)/.tools

.PHONY: build test lint bench docs dist release-test compiler-test tools

build:
	go build .

test:
	@.ci/packages test
	CLDOCTOR_TEST_ALL=1 go test -count=1 -timeout 60m ./...

lint: $(TOOLS)/golangci-lint
	test -z "$$(gofmt -l $$(git ls-files '*.go') | tee /dev/stderr)"
	go mod tidy -diff
	CGO_CFLAGS="-O2 -Wall -Werror" go vet ./...
	CGO_ENABLED=0 go build ./checks/... ./vendors/... ./report/...
	$(CC) -O2 -Wall -Wextra -Werror -shared -fPIC -o /dev/null -I probe/crash probe/crash/handler.c probe/crash/unwind.c probe/trace/shim/*.c
	$(TOOLS)/golangci-lint/bin/golangci-lint run

bench:
	@.ci/packages bench
	go run ./cmd/bench
	go test -run '^$$' -bench . ./probe/library ./probe/xclbin

docs:
	go run ./docs/generate

dist: $(TOOLS)/zig $(TOOLS)/nfpm
	PATH="$(TOOLS)/zig/bin:$(TOOLS)/nfpm:$$PATH" .ci/dist

release-test:
	@.ci/packages release-test
	.ci/release-test

compiler-test: $(TOOLS)/zig
	@.ci/packages compiler-test
	$(MAKE) -C cmd/compilers/testdata TOOLS=$(TOOLS)
	go test -count=1 -timeout 30m ./cmd/compilers -tools $(TOOLS)

# More real drivers and another loader, which `make test` then uses too.
tools: $(TOOLS)/pocl7 $(TOOLS)/intel-cpu $(TOOLS)/cuda-loader

CONDA_golangci-lint := golangci-lint
CONDA_zig := zig=0.15
CONDA_pocl7 := pocl=7
CONDA_intel-cpu := intel-opencl-rt
CONDA_cuda-loader := cuda-opencl

$(TOOLS)/nfpm:
	GOBIN=$@ go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.46.3

$(TOOLS)/%:
	@command -v micromamba >/dev/null || { echo "$* comes from conda-forge: install micromamba first" >&2; exit 1; }
	micromamba create --quiet --yes --prefix $@ --channel conda-forge $(CONDA_$*) || { rm -rf $@; exit 1; }
