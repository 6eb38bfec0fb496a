#!/bin/sh
# Runs in the new machine's root, once its packages are in.
set -eu
echo vm >/etc/hostname
echo '127.0.0.1 localhost vm' >/etc/hosts
# The package's own initrd has the drivers of the machine that builds it.
mktirfs --auto-modules=no --microcode=no --include-modules=virtio_pci,virtio_blk,ext4 \
  -o /boot/initrd.qemu "$(ls /usr/lib/modules)"

# Root logs in as these over loopback, since only a real login gives a real session.
mkdir -p /root/.ssh
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
for user in dev undelegated; do
  useradd --create-home --password '*' "$user"
  install -D -m 644 /root/.ssh/id_ed25519.pub "/home/$user/.ssh/authorized_keys"
done
# What systemd before 252 delegates.
unit=/etc/systemd/system/user@$(id -u undelegated).service.d
mkdir -p "$unit"
printf '[Service]\nDelegate=\nDelegate=memory pids\n' >"$unit/00-old.conf"

mkdir -p /tmp/image/bin
cp /usr/bin/busybox /tmp/image/bin
for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "/tmp/image/bin/$applet"; done
tar -C /tmp/image -cf /opt/busybox.tar .
