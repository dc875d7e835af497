#!/usr/bin/env bash
# Builds a manylinux_2_28 wheel into dist/, with no container: conda-forge has GCC, and that glibc to link against.
#
#     tools/wheel.sh ENVIRONMENT
#
# The virtual environment has what building needs, and auditwheel.
set -euo pipefail

environment=$(realpath "$1")
export PATH="$environment/bin:$PATH"
toolchain="${XDG_CACHE_HOME:-$HOME/.cache}/rushlight/manylinux_2_28"
machine=$(uname -m)
platform=linux-${machine/x86_64/64}

if [ ! -d "$toolchain" ]; then
  installer=$(command -v micromamba mamba conda | head -n 1 || true)
  if [ -z "$installer" ]; then
    echo "make wheel needs micromamba, mamba or conda, to fetch its compiler" >&2
    exit 1
  fi
  "$installer" create -q -y -p "$toolchain" --override-channels -c conda-forge \
    "gxx_impl_$platform=12" "sysroot_$platform=2.28"
fi
export CXX="$toolchain/bin/$machine-conda-linux-gnu-g++"

built=$(mktemp -d)
trap 'rm -rf "$built"' EXIT
pip wheel -q --no-build-isolation --no-deps -C build-dir="$environment/build-wheel" -w "$built" .

# This compiler writes its own folder into each library, as a place to look for others.
wheel unpack -d "$built/unpacked" "$built"/*.whl > /dev/null
find "$built/unpacked" -name '*.so' -exec patchelf --remove-rpath {} +
wheel pack -d "$built" "$built"/unpacked/* > /dev/null
auditwheel repair --plat "manylinux_2_28_$machine" --only-plat -w dist "$built"/*.whl
