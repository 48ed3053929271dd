#!/usr/bin/env bash
# test-systemd.sh BINARY: installs, upgrades and removes the package on a Debian that systemd has booted in a container,
# with Debian's own libvirt service, and watches a guest.
set -euo pipefail
# shellcheck source=scripts/host.sh
. "$(dirname "$0")/host.sh"

fetch_debian() {
  unpack nspawn systemd-container libsystemd-shared
  [ ! -e "$rig/debian/.done" ] || return 0
  install_packages mmdebstrap
  echo "Installing Debian into $rig/debian"
  rm -rf "$rig/debian"
  # The package needs the glibc that built it, and so this machine's release.
  mmdebstrap --quiet --variant=apt --include=systemd-sysv,dbus,libvirt-daemon-system,libvirt-clients,qemu-system-x86 \
    "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$rig/debian"
  touch "$rig/debian/.done"
}

# Runs a command in the container, whose first process is the only systemd in here.
inside() {
  nsenter --all --target "$(pgrep --oldest --exact systemd)" "$@"
}

virsh() {
  inside virsh "$@"
}

put() {
  inside install -D -m 644 /dev/stdin "$1"
}

boot() {
  mkdir root changes work
  mount -t overlay -o "lowerdir=$rig/debian,upperdir=changes,workdir=work" none root
  qemu_settings >root/etc/libvirt/qemu.conf
  LD_LIBRARY_PATH=$(echo "$rig"/nspawn/usr/lib/*/systemd) "$rig/nspawn/usr/bin/systemd-nspawn" --boot --directory root \
    --register no --keep-unit --link-journal no --resolv-conf off --timezone off --console pipe \
    --bind "$PWD/guest:/srv/guest" </dev/null >systemd.log 2>&1 &
  await inside systemctl is-active multi-user.target
}

apt_get() {
  inside env DEBIAN_FRONTEND=noninteractive apt-get --yes "$@" >>apt.log 2>&1
}

main_pid() {
  inside systemctl show --value --property MainPID ballonet
}

# is_replaced PID: another agent runs, and has ticked.
is_replaced() {
  [ "$(main_pid)" != "$1" ] && busybox wget -q -O - http://127.0.0.1:9747/readyz
}

# replace COMMAND...: runs what should make systemd start a new agent.
replace() {
  local before
  before=$(main_pid)
  "$@"
  await is_replaced "$before"
}

prove() {
  local package
  package=/srv/$("$checkout/packaging/deb.sh" "$binary" guest 2>/dev/null)
  printf '%s\n' '[Service]' 'ExecStart=' 'ExecStart=/usr/bin/ballonet agent --interval=1s --time-scale=60' >hurry.conf
  replace apt_get install "$package"
  inside systemctl is-enabled --quiet ballonet
  [ -z "$(inside systemd-analyze verify ballonet.service 2>&1 | tee /dev/stderr)" ] || fail "systemd faults the unit"
  echo "ok: the package starts its service, which reaches libvirt"

  put /etc/systemd/system/ballonet.service.d/hurry.conf <hurry.conf
  inside systemctl daemon-reload
  replace inside systemctl restart ballonet
  sla 300Mi | put /etc/ballonet/manifests/guest.yaml
  await has_size 1 300
  inside ballonet status | grep 'guest.*Applying' >/dev/null
  echo "ok: the service has resized the guest"

  undisturbed_by replace apt_get reinstall "$package"
  undisturbed_by replace inside systemctl kill --signal KILL ballonet
  echo "ok: an upgrade and a crash each bring a new agent, and resize nothing"

  apt_get remove ballonet
  await_original_size
  ! inside systemctl is-active --quiet ballonet || fail "the service still runs"
  echo "ok: removing the package gives the size back"

  sla 300Mi 'deletionPolicy: Keep' | put /etc/ballonet/manifests/guest.yaml
  apt_get install "$package"
  await has_size 1 300
  undisturbed_by apt_get purge ballonet
  inside test ! -e /var/lib/ballonet
  echo "ok: a guest under deletionPolicy: Keep keeps its size, and purging deletes the state"
}

if [ $$ != 1 ]; then
  fetch_debian
  isolate
  exit
fi
cd "$HOME"
export LIBVIRT_DEFAULT_URI=qemu:///system
furnish
trap '[ $? = 0 ] || { tail -n 20 ./*.log; inside journalctl --no-pager -n 30 -u ballonet -u libvirtd; }' EXIT
build_guest
boot
start_guest /srv/guest
prove
