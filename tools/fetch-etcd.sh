#!/bin/sh
# Puts etcd 3.5 into .cache/etcd/, and 3.4 into .cache/etcd-3.4/, for the tests in test/real.
# They are unpacked from Debian's packages: nothing is installed, and the system's apt state is not touched.
set -eu

keyring=/usr/share/keyrings/debian-archive-keyring.gpg
cache="$(cd "$(dirname "$0")/.." && pwd)/.cache"

fail() {
  echo "fetch-etcd: $1" >&2
  exit 1
}

has() {
  "$1/etcd" --version >/dev/null 2>&1 && "$1/etcdctl" version >/dev/null 2>&1
}

if has "$cache/etcd" && has "$cache/etcd-3.4"; then exit 0; fi
command -v apt-get >/dev/null || fail "this needs apt-get; elsewhere, copy 3.5 into $cache/etcd and 3.4 into $cache/etcd-3.4"
[ -r "$keyring" ] || fail "$keyring is missing; install debian-archive-keyring"

# The system's Debian archive: the first source of a Debian release that is not its security archive.
# Unlike the default listing, --no-release-info works before the first apt-get update.
release=$(. /etc/os-release && echo "${VERSION_CODENAME:-}")
# shellcheck disable=SC2016
mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
  awk -v release="$release" '$1 == release && $2 == "main" { print $3; exit }')}
[ -n "$mirror" ] || fail "apt has no source for Debian $release; set DEBIAN_MIRROR to a Debian mirror's URL"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/cache/archives/partial"

private_apt() {
  apt-get -qq -o Dir::Etc::sourcelist="$work/sources.list" -o Dir::Etc::sourceparts=- \
    -o Dir::State::lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work/cache" \
    -o Acquire::Languages=none -o Acquire::Retries=3 -o APT::Sandbox::User="$(id -un)" -c "$work/apt.conf" "$@"
}

# Hooks such as Docker's clean the system's own cache after an update.
printf '#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n' >"$work/apt.conf"

fetch() {
  suite=$1 target=$2
  if has "$target"; then return; fi
  echo "deb [signed-by=$keyring] $mirror $suite main" >"$work/sources.list"
  mkdir -p "$work/$suite" "$target"
  cd "$work/$suite"
  private_apt update --error-on=any
  private_apt download etcd-server etcd-client
  for package in ./*.deb; do dpkg -x "$package" unpacked; done
  install -m 755 unpacked/usr/bin/etcd* "$target"
  "$target/etcd" --version | head -n 1
}

fetch trixie "$cache/etcd"
fetch bookworm "$cache/etcd-3.4"
