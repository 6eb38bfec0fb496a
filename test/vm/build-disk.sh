#!/bin/sh
# Builds a Debian machine with systemd in the folder $1: disk.img, vmlinuz and initrd.qemu.
set -eu
folder=$1
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"

packages="linux-image-cloud-amd64 tiny-initramfs kmod udev
  systemd systemd-sysv dbus dbus-user-session libpam-systemd login qemu-guest-agent
  openssh-server openssh-client iproute2 procps git perl curl libstdc++6 libatomic1
  bubblewrap podman crun catatonit passt uidmap busybox-static"
# Where this machine has no Debian source, mmdebstrap picks one.
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
# shellcheck disable=SC2016,SC2086
mmdebstrap --variant=apt --mode=root --include="$packages" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt=force-unsafe-io --customize-hook="upload '$(dirname "$0")/furnish.sh' /tmp/furnish.sh" \
  --customize-hook='chroot "$1" sh /tmp/furnish.sh' trixie "$work/root" $mirror

mkdir "$work/out"
cp -L "$work/root/vmlinuz" "$work/root/boot/initrd.qemu" "$work/out"
mke2fs -q -t ext4 -d "$work/root" "$work/out/disk.img" 3G
chmod -R a+rX "$work/out"
mv "$work/out" "$folder"
