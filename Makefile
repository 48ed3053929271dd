BALLONET = target/release/ballonet
IMAGE = localhost/ballonet
TAG = $(shell $(BALLONET) --version | cut -d' ' -f2)

.PHONY: setup demo test test-node test-systemd test-xen bench-postgres lint generate release model papers deb bench bench-fleet
.PHONY: test-all test-allocation test-cgroups test-devices test-kvm test-soak test-valgrind test-faults

# Installs what the demo and the tests need; the README lists it.
.PHONY: packages
packages:
	@scripts/setup.sh --packages-only

setup: packages
	@scripts/setup.sh

demo: setup
	cargo build --locked --workspace
	@target/debug/demo

SLOW_GUEST_TESTS = allocation:: outages:: faults:: applied::a_folder hosts::the_sla balloons::a_rescue

# Few tests with real servers run at once, because an emulated guest needs most of a core.
# The unit tests take less time to run than to optimise.
test:
	$(MAKE) --jobs=2 setup lint
	cargo build --locked --workspace --bins --test offline --test cluster --test guest
	scripts/generate.sh target/debug/ballonet --check
	cargo test --locked --workspace --lib --config profile.test.package.ballonet.opt-level=0
	cargo test --locked --workspace --test offline
	cargo test --locked --workspace --test cluster -- --test-threads=1
	cargo test --locked --workspace --test guest -- --test-threads=2 $(addprefix --skip ,$(SLOW_GUEST_TESTS))

# The longer checks too. The last three need root and cgroup v1.
test-all: test test-slow-guests test-without-libvirt test-allocation test-devices test-kvm test-xen test-faults test-valgrind test-soak \
  test-cgroups test-systemd test-node

.PHONY: test-slow-guests test-without-libvirt
test-slow-guests: setup
	cargo build --locked --workspace
	cargo test --locked --workspace --test guest -- --test-threads=2 $(SLOW_GUEST_TESTS)

test-without-libvirt:
	cargo clippy --locked --no-default-features -- --deny warnings

# Runs the chart and the image on a real kubelet and containerd, which needs root and cgroup v1.
test-node: setup
	bash -c '. scripts/lib.sh && install_packages buildah'
	$(MAKE) image IMAGE=localhost/ballonet
	cargo build --locked --workspace
	scripts/test-node.sh target/debug/ballonet

# Runs the Debian package under a real systemd, in a container, with the same needs.
test-systemd: setup
	cargo build --locked --workspace
	scripts/test-systemd.sh target/debug/ballonet

# Quotas, weights and a hard memory limit under a system libvirtd, with the same needs.
test-cgroups: setup
	cargo build --locked --workspace
	cargo test --locked --workspace --test cgroups -- --test-threads=1

# Boots Xen under emulation, which is too slow for `make test`.
test-xen: setup
	cargo build --locked --workspace
	scripts/setup-xen.sh
	cargo test --locked --workspace --test xen

# Needs root and cgroup v1. It takes about 50 minutes, and resumes from what it has kept in target/postgres.
bench-postgres: setup
	cargo build --locked --workspace
	scripts/setup-postgres.sh
	cargo bench --locked --workspace --profile dev --bench postgres

# Boots a KVM host under emulation, once with this release's libvirt and QEMU and once with those of its backports.
KVM_SUITES = stable backports
test-kvm: setup
	cargo build --locked --workspace
	for suite in $(KVM_SUITES); do scripts/setup-kvm.sh $$suite || exit; done
	cargo test --locked --workspace --test kvm -- --test-threads=1 $(KVM_SUITES)

# Ten allocations at full speed in guests of 2 GiB, and twenty guests whose agents hang.
test-allocation: setup
	cargo build --locked --workspace
	BALLONET_ROUNDS=10 BALLONET_GUEST_MIB=2048 cargo test --locked --workspace --test guest allocation::
	cargo test --locked --workspace --test endurance guest_agents

# Guests with virtio-mem, with read and write limits, and with cgroup v1.
test-devices: setup
	cargo build --locked --workspace
	cargo test --locked --workspace --test devices -- --test-threads=2

# Half an hour with domains coming and going.
test-soak: setup
	cargo build --locked --workspace
	cargo test --locked --workspace --test endurance soak

test-valgrind: setup
	bash -c '. scripts/lib.sh && install_packages valgrind'
	cargo build --locked --workspace
	cargo test --locked --workspace --test endurance valgrind

# A million ticks of random faults, on simulated guests.
test-faults: setup
	BALLONET_FAULT_TICKS=1000000 cargo test --locked --workspace --test offline faults::

lint: packages
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	git grep -lE '^#(!.*sh$$| shellcheck shell)' | xargs shellcheck --external-sources

# Rewrites the files that come from the API types, the commands and the chart.
generate: setup
	cargo build --locked
	scripts/generate.sh target/debug/ballonet

release:
	cargo build --locked --release

model: release
	$(BALLONET) train -o models/carve.json

papers: release
	$(BALLONET) simulate --papers docs/papers

.PHONY: image push
image: release
	packaging/image.sh $(BALLONET) $(IMAGE):$(TAG) target/image.tar

push: image
	$$(command -v buildah || command -v podman) push $(IMAGE):$(TAG)

deb: release
	packaging/deb.sh $(BALLONET) target

bench: setup
	cargo build --locked --release --workspace
	cargo bench --locked --workspace --bench cost --bench fidelity

# Eight minutes for each run, with 14 GiB of memory. `MOM=FOLDER` adds oVirt's MoM, and `ONLY='six ballonet'` picks runs.
.PHONY: bench-density
bench-density: setup
	bash -c '. scripts/lib.sh && install_packages redis-tools python3-libvirt'
	cargo build --locked --workspace
	cargo bench --locked --workspace --profile dev --bench density -- $(ONLY)

# Takes seven minutes, and needs root and cgroup v1.
.PHONY: bench-cpu
bench-cpu: setup
	cargo build --locked --workspace
	cargo bench --locked --workspace --profile dev --bench cpu

# Boots 40 guests, and takes ten minutes.
.PHONY: bench-exporter
bench-exporter: setup
	cargo build --locked --release --workspace
	cargo bench --locked --workspace --bench exporter

# Runs in real time: a quarter of an hour and more for each size. `make bench-fleet AGENTS=5` runs one.
AGENTS = 5 50
bench-fleet: setup
	cargo build --locked --release --workspace
	cargo bench --locked --workspace --bench fleet -- $(AGENTS)
