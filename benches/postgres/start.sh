# shellcheck shell=dash
# Runs in the guest: starts a new PostgreSQL from the Debian disk.
set -e
exec 2>&1
mkdir /debian
mount -t ext4 -o noatime /dev/vdb /debian
mount --bind /dev /debian/dev
mkdir -p /debian/dev/shm /debian/data
mount -t tmpfs shm /debian/dev/shm
echo 'postgres:x:100:100::/data:/bin/sh' >/debian/etc/passwd
chown 100:100 /debian/data
# Without huge pages each new connection faults in the shared buffers, which is slow under emulation.
echo 40 >/proc/sys/vm/nr_hugepages
# Writeback keeps pace with the agent's clock, which runs 30 times as fast as usual.
echo 100 >/proc/sys/vm/dirty_expire_centisecs
echo 17 >/proc/sys/vm/dirty_writeback_centisecs

as_postgres() {
  chroot /debian /usr/bin/setpriv --reuid=100 --regid=100 --clear-groups \
    /usr/bin/env PGDATA=/data /bin/sh -c "/usr/lib/postgresql/*/bin/$*"
}

as_postgres initdb --no-sync --no-locale --auth=trust
echo 'host all all samenet trust' >>/debian/data/pg_hba.conf
cat >>/debian/data/postgresql.conf <<END
listen_addresses = '*'
unix_socket_directories = ''
shared_buffers = 64MB
END
as_postgres pg_ctl start --wait --log=/data/log
