# `make test` runs every test. docs/testing.md describes each part.

CARGO ?= cargo
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
RANDOM_SECONDS ?= 60

.PHONY: build test test-packages test-rust test-system test-random lint
.NOTPARALLEL:

build:
	$(CARGO) build --release

test: test-packages test-rust test-system test-random

test-packages:
	tests/system/install-packages

test-rust:
	$(CARGO) test --locked

test-system: test-packages
	$(CARGO) build --locked
	tests/system/run $(TARGET)/debug/libheddle_icd.so $(TARGET)/system-tests

test-random:
	$(CARGO) run --locked --example random -- --seconds $(RANDOM_SECONDS) --sample 4 --out $(TARGET)/random

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets --features heddle-fuzz/targets -- -D warnings
