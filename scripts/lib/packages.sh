# shellcheck shell=bash

# install_missing PACKAGE...: installs those Debian packages that are not there yet, and says which.
install_missing() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. Make sure that you have the likes of: $*" >&2
    return 0
  fi
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing missing packages: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  # Tests run side by side, and `apt-get update` does not wait for another.
  {
    flock 9
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}" >&2 9<&-
  } 9<"${BASH_SOURCE[0]}"
}

# What every build needs.
install_build_tools() {
  install_missing g++ cmake ninja-build ccache pkg-config libboost1.81-dev libboost-url1.81-dev nlohmann-json3-dev \
    libspdlog-dev libfmt-dev libcli11-dev libtomlplusplus-dev libmd-dev zlib1g-dev libdw-dev libelf-dev libre2-dev \
    libprotozero-dev libxxhash-dev libiberty-dev libzstd-dev liblzma-dev
}

# Run as a program, it installs its arguments.
if [[ ${BASH_SOURCE[0]} == "$0" ]]; then install_missing "$@"; fi
