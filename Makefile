# `make test` runs every test. docs/internals/testing.md describes each part.

CARGO ?= cargo
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
RANDOM_SECONDS ?= 60
export HEDDLE_CACHE := 0

AARCH64 := aarch64-unknown-linux-gnu
WINDOWS := x86_64-pc-windows-gnu
# What the packages are for.
TRIPLE ?= $(shell rustc --print host-tuple)

.PHONY: build packages wheel deb test test-packages test-rust test-system test-verify test-spirv test-random
.PHONY: test-aarch64 test-windows lint
.NOTPARALLEL:

build:
	$(CARGO) build --release

packages: wheel deb

# Zig's linker binds a program to an old glibc, whichever this machine has.
OLD_GLIBC = $(if $(findstring linux,$(TRIPLE)),--zig --compatibility manylinux_2_28)
MATURIN = PATH="$(TARGET)/wheel-venv/bin:$$PATH" maturin build --release --target $(TRIPLE) $(OLD_GLIBC)

$(TARGET)/wheel-venv/bin/maturin:
	python3 -m venv $(TARGET)/wheel-venv
	$(TARGET)/wheel-venv/bin/pip install --quiet 'maturin[zig]>=1.9,<2'

wheel: $(TARGET)/wheel-venv/bin/maturin
	$(MATURIN) --out $(TARGET)/packages

# The same build, but for a command that does not hold the driver.
deb: $(TARGET)/wheel-venv/bin/maturin
	$(MATURIN) --no-default-features --out $(TARGET)/unused-wheels
	packaging/deb $(TRIPLE) $(TARGET)/$(TRIPLE)/release $(TARGET)/packages

test: test-packages test-rust test-system test-verify test-spirv test-random

test-packages:
	tests/system/install-packages

test-rust:
	$(CARGO) test --locked

test-system: test-packages
	$(CARGO) build --locked
	tests/system/run $(TARGET)/debug/libheddle_icd.so $(TARGET)/system-tests
	$(CARGO) test --locked --test command -- --ignored
	tests/system/examples $(TARGET)/debug/heddle $(TARGET)/example-tests

test-verify: test-packages
	$(CARGO) test --locked --test proofs

test-spirv: test-packages
	$(CARGO) test --locked --test suite -- --ignored clang

test-random:
	$(CARGO) run --locked --example random -- --seconds $(RANDOM_SECONDS) --sample 4 --out $(TARGET)/random

# qemu-user ignores a limit on address space, refuses a seccomp filter, counts its own memory as the
# program's, and in version 7 aborts when a forked child starts a thread.
BEYOND_QEMU := a_failed_allocation_is_an_error_code kernels_run_where_writable_memory_may_not_become_code \
	released_programs_give_their_memory_back system::forks a_forked_child_gets_one_of_its_own

test-aarch64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER := aarch64-linux-gnu-gcc
test-aarch64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER := qemu-aarch64
test-aarch64: export QEMU_LD_PREFIX := /usr/aarch64-linux-gnu
test-aarch64:
	tests/system/install-packages aarch64
	$(CARGO) test --locked --no-fail-fast --target $(AARCH64) -- $(addprefix --skip ,$(BEYOND_QEMU) workloads::)
	$(CARGO) run --locked --target $(AARCH64) --example random -- --seconds $(RANDOM_SECONDS) --out $(TARGET)/random
	@echo "NOT TESTED, since qemu-user cannot run them: $(BEYOND_QEMU)"
	@echo "NOT TESTED, since they take too long there: the benchmarks at their full sizes"

test-windows: export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER := $(abspath tests/system/wine)
test-windows: export WINEPREFIX := $(TARGET)/wine
test-windows:
	tests/system/install-packages windows
	$(CARGO) test --locked --no-fail-fast --target $(WINDOWS)
	$(CARGO) run --locked --target $(WINDOWS) --example random -- --seconds $(RANDOM_SECONDS) --out target/random

lint:
	$(CARGO) fmt --all --check
	$(CARGO) fmt --check --manifest-path examples/rust/Cargo.toml
	$(CARGO) clippy --locked --manifest-path examples/rust/Cargo.toml --target-dir $(TARGET)/example-tests/rust -- -D warnings
	$(CARGO) clippy --locked --workspace --all-targets --features heddle-fuzz/targets,tally -- -D warnings
