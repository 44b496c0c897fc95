#!/bin/sh
# Runs inside the image build. Fills /layer with what the base image, whose /etc is in /base, lacks.
set -eu

fail() {
  echo "$*" >&2
  exit 1
}

owner=$(awk -F: '$1 == "tfc-agent" { print $3 ":" $4 }' /base/etc/passwd)
[ -n "$owner" ] || fail "the base image has no user tfc-agent: set BASE to HashiCorp's agent image, or one built on it"

# Given a base with one architecture, engines only warn, and build on it for any other.
built_for=$(dpkg-query --admindir=/base --show --showformat='${Architecture}' dpkg)
[ "$built_for" = "$TARGETARCH" ] || fail "the base image is for $built_for, not $TARGETARCH: set ARCHS=$built_for, or another BASE"

# Private CAs come first, as the package server may be behind one.
mkdir -p /layer/usr/local/share/ca-certificates /layer/etc/ssl/certs /layer/etc/ssh/ssh_config.d
bundle=etc/ssl/certs/ca-certificates.crt
if [ -s /context/ca.crt ]; then
  cp /context/ca.crt /layer/usr/local/share/ca-certificates/dayfly.crt
  mkdir -p /etc/ssl/certs
  cat /context/ca.crt >>"/$bundle"
fi

missing=
for package in ca-certificates git openssh-client curl wget jq unzip tar gzip ${PACKAGES:-}; do
  status=$(dpkg-query --admindir=/base --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [ "$status" = installed ] || missing="$missing $package"
done

# Packages are unpacked and not installed, because their scripts would need the target's CPU.
if [ -n "$missing" ]; then
  mkdir -p /base/lists/partial /base/cache/archives/partial /layer/var/lib/dpkg/status.d
  set -- -q -o Dir::Etc=/base/etc/apt -o Dir::State::status=/base/status -o Dir::State::lists=/base/lists \
    -o Dir::Cache=/base/cache -o APT::Architecture="$TARGETARCH" -o APT::Architectures="$TARGETARCH" -o Acquire::Languages=none
  apt-get "$@" update --error-on=any
  # shellcheck disable=SC2086 # A list of names.
  apt-get "$@" install --yes --download-only --no-install-recommends $missing

  # In the base these are links into /usr, which a folder of the same name would replace.
  for folder in bin sbin lib lib64; do
    mkdir -p "/layer/usr/$folder"
    ln -s "usr/$folder" "/layer/$folder"
  done
  for archive in /base/cache/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$archive" >/base/files.tar
    tar -xf /base/files.tar -C /layer --keep-directory-symlink
    # Image scanners read this folder.
    dpkg-deb --field "$archive" >"/layer/var/lib/dpkg/status.d/$(dpkg-deb --field "$archive" Package)"
  done
  rm /layer/bin /layer/sbin /layer/lib /layer/lib64
fi

if [ -s "/base/$bundle" ]; then
  cat "/base/$bundle" /context/ca.crt >"/layer/$bundle"
else
  cat /layer/usr/share/ca-certificates/mozilla/*.crt /context/ca.crt >"/layer/$bundle"
fi

# The agent gives each run a new HOME, so host keys go in the system's file.
mkdir -p /base/etc/ssh
touch /base/etc/ssh/ssh_known_hosts
cat /context/known_hosts /base/etc/ssh/ssh_known_hosts >/layer/etc/ssh/ssh_known_hosts
printf 'StrictHostKeyChecking yes\nUpdateHostKeys no\n' >/layer/etc/ssh/ssh_config.d/dayfly.conf

mkdir -p /layer/tmp /layer/home/tfc-agent/.tfc-agent
chmod 1777 /layer/tmp
chown "$owner" /layer/tmp /layer/home/tfc-agent /layer/home/tfc-agent/.tfc-agent
