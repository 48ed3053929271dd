#!/usr/bin/env bash
# Makes a disk of Debian's packages with PostgreSQL, once, for `make bench-postgres`.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

# pgbench runs on the host, from the unpacked packages.
install_packages e2fsprogs libpq5
out=$rig/postgres
[ ! -e "$out/system.img" ] || exit 0

unpack_system postgres/packages postgresql base-files coreutils dash libc-bin util-linux
ln -sfn "$(cd "$out" && echo packages/usr/lib/postgresql/*/bin)" "$out/bin"
/sbin/mke2fs -q -F -t ext4 -E lazy_itable_init=0 -d "$out/packages" "$out/system.part" 3G >/dev/null
mv "$out/system.part" "$out/system.img"
