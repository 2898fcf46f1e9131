# `make test` runs every test. docs/internals/testing.md describes each part.

CARGO ?= cargo
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
RANDOM_SECONDS ?= 60
export HEDDLE_CACHE := 0

.PHONY: build packages wheel deb test test-packages test-rust test-system test-verify test-spirv test-random lint
.NOTPARALLEL:

build:
	$(CARGO) build --release

packages: wheel deb

wheel:
	python3 -m venv $(TARGET)/wheel-venv
	$(TARGET)/wheel-venv/bin/pip install --quiet 'maturin>=1.9,<2'
	$(TARGET)/wheel-venv/bin/maturin build --release --out $(TARGET)/packages

deb:
	$(CARGO) build --release --locked --no-default-features -p heddle -p heddle-icd
	packaging/deb $(TARGET)/release/heddle $(TARGET)/release/libheddle_icd.so $(TARGET)/packages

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

lint:
	$(CARGO) fmt --all --check
	$(CARGO) fmt --check --manifest-path examples/rust/Cargo.toml
	$(CARGO) clippy --locked --manifest-path examples/rust/Cargo.toml --target-dir $(TARGET)/example-tests/rust -- -D warnings
	$(CARGO) clippy --locked --workspace --all-targets --features heddle-fuzz/targets,tally -- -D warnings
