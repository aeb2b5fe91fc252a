# What the test of real compilers needs, built into TOOLS: a tree, and fixtures for its /opt.
CFLAGS = -O1 -Wall -Werror -shared -fPIC
ARM64 = $(TOOLS)/zig/bin/zig cc -target aarch64-linux-gnu.2.17
OUT = $(TOOLS)/fixtures

# ROCm has a tree of its own, because its package and Mesa's remove each other.
TREE_rocm = amd64 rocm-opencl-icd libclang-common-17-dev
TREE_amd64 = amd64 mesa-opencl-icd mesa-drm-shim pocl-opencl-icd
TREE_arm64 = arm64 mesa-opencl-icd mesa-drm-shim

.PHONY: all
all: $(addprefix $(TOOLS)/trees/,rocm amd64 arm64)
	mkdir -p $(addprefix $(OUT)/,rocm amd64 arm64)
	go build -o $(OUT)/amd64/cldoctor ../../..
	cp $(OUT)/amd64/cldoctor $(OUT)/rocm
	CGO_ENABLED=1 GOARCH=arm64 CC="$(ARM64)" go build -trimpath -tags netgo -o $(OUT)/arm64/cldoctor ../../..
	$(CC) $(CFLAGS) -I. -o $(OUT)/rocm/kfd.so kfd.c
	$(CC) $(CFLAGS) -o $(OUT)/amd64/fences.so fences.c
	$(ARM64) $(CFLAGS) -o $(OUT)/arm64/fences.so fences.c
	$(CC) $(CFLAGS) -o $(OUT)/amd64/execstack.so fences.c -Wl,-z,execstack,--no-as-needed -l:libpocl.so.2

$(TOOLS)/trees/%:
	../../../.ci/tree $@ $(TREE_$*)
