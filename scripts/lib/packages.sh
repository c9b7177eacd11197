# shellcheck shell=bash
# Packages go by Debian's names. With apt, those that are missing are installed. Elsewhere they are only listed.

# The Debian names that differ elsewhere: Debian's, then that for dnf (Fedora), then that for pacman (Arch).
other_names() {
  cat <<'END'
g++                   gcc-c++                gcc
ninja-build           ninja-build            ninja
pkg-config            pkgconf-pkg-config     pkgconf
libboost-url-dev      boost-devel            boost
nlohmann-json3-dev    json-devel             nlohmann-json
libspdlog-dev         spdlog-devel           spdlog
libfmt-dev            fmt-devel              fmt
libcli11-dev          cli11-devel            cli11
libtomlplusplus-dev   tomlplusplus-devel     tomlplusplus
libmd-dev             libmd-devel            libmd
zlib1g-dev            zlib-devel             zlib
libdw-dev             elfutils-devel         libelf
libelf-dev            elfutils-libelf-devel  libelf
libre2-dev            re2-devel              re2
libprotozero-dev      protozero-devel        protozero
libxxhash-dev         xxhash-devel           xxhash
libiberty-dev         binutils-devel         binutils
libzstd-dev           libzstd-devel          zstd
liblzma-dev           xz-devel               xz
libutfcpp-dev         utf8cpp-devel          utf8cpp
libzydis-dev          zydis-devel            zydis
libjemalloc-dev       jemalloc-devel         jemalloc
libgtest-dev          gtest-devel            gtest
libgmock-dev          gmock-devel            gtest
python3-pytest        python3-pytest         python-pytest
python3-pytest-xdist  python3-pytest-xdist   python-pytest-xdist
python3-jsonschema    python3-jsonschema     python-jsonschema
END
}

has_command() { command -v "$1" >/dev/null; }

# list_missing PACKAGE...: says what to install on a system without apt.
list_missing() {
  local column installer query package name missing=()
  if has_command dnf; then
    column=2 installer="dnf install" query=(rpm --query --whatprovides)
  elif has_command pacman; then
    column=3 installer="pacman -S" query=(pacman --deptest)
  else
    echo "Nothing is installed on this system. Make sure that it has what Debian calls: $*" >&2
    return 0
  fi
  for package in "$@"; do
    name=$(other_names | awk -v package="$package" -v column="$column" '$1 == package { print $column }')
    "${query[@]}" "${name:=$package}" &>/dev/null || missing+=("$name")
  done
  ((${#missing[@]} == 0)) || echo "Packages are missing. Install them with: sudo $installer ${missing[*]}" >&2
}

# Runs apt-get as root, one at a time: tests run side by side, and `apt-get update` does not wait for another.
run_apt() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  flock --close "${BASH_SOURCE[0]}" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >&2
}

is_installed() { [[ $(dpkg-query -Wf '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# install_missing PACKAGE...: installs those that are not there yet, and says which. It never removes a package.
install_missing() {
  local package missing=()
  if ! has_command apt-get; then
    list_missing "$@"
    return
  fi
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing missing packages: ${missing[*]}" >&2
  run_apt update
  run_apt install --no-install-recommends --no-remove -o DPkg::Lock::Timeout=600 "${missing[@]}" && return
  echo "To see what stands in the way, and to decide on it, run: sudo apt-get install ${missing[*]}" >&2
  return 1
}

# offered_releases PREFIX SUFFIX: each N for which apt offers a package PREFIX N SUFFIX, newest first.
offered_releases() {
  # A new container has no package lists yet.
  [[ -n $(apt-get indextargets) ]] || run_apt update
  apt-cache pkgnames "$1" | sed -nE "s/^$1([0-9.]+)$2\$/\\1/p" | sort --version-sort --reverse
}

# The package of Boost.URL, which came with Boost 1.81 and brings Boost's headers along. The headers of two releases
# cannot both be installed, so it is the release that is there, or else the system's default, or else the newest.
boost_package() {
  local release releases=''
  if has_command apt-get; then releases=$(offered_releases libboost-url -dev); fi
  for release in $releases; do
    is_installed "libboost$release-dev" && echo "libboost-url$release-dev" && return
  done
  if [[ -z $releases ]] || apt-cache show libboost-url-dev &>/dev/null; then
    echo libboost-url-dev
  else
    echo "libboost-url${releases%%$'\n'*}-dev"
  fi
}

# The newest release of clang that apt offers with its runtime libraries. Without apt, that of the `clang` in PATH.
newest_clang() {
  if has_command apt-get; then offered_releases libclang-rt- -dev; else clang -dumpversion; fi | sed -n '1s/\..*//; 1p'
}

# What every build needs.
install_build_tools() {
  install_missing g++ cmake ninja-build ccache pkg-config "$(boost_package)" nlohmann-json3-dev libspdlog-dev \
    libfmt-dev libcli11-dev libtomlplusplus-dev libmd-dev zlib1g-dev libdw-dev libelf-dev libre2-dev libprotozero-dev \
    libxxhash-dev libiberty-dev libzstd-dev liblzma-dev libutfcpp-dev libzydis-dev libjemalloc-dev
}

# Run as a program, it installs its arguments.
if [[ ${BASH_SOURCE[0]} == "$0" ]]; then install_missing "$@"; fi
