#!/usr/bin/env bash
# Tries the last commit in a new Debian tree that has only Python and a compiler, so that nothing
# installed by hand can hide a missing step. It needs root, debootstrap, and `make wheel` first.
#
#     ci/bare-debian.sh [bookworm|trixie]
#
# While there is no libhdf5, the wheel must work and a build must say what to install. Then
# `make demo` and `make test` must do their own set-up.
source "$(dirname "$0")/common.sh"

if [ "${1:-}" = inside ]; then
    ! compgen -G '/usr/lib/*/libhdf5*' || die "This tree has a libhdf5"
    say "The wheel, without libhdf5"
    tag=$(python3 -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
    python3 -m venv /tmp/env
    /tmp/env/bin/pip install --quiet /dist/*-"$tag"-*.whl
    (cd /tmp && env/bin/python /h5bind/examples/tour.py output >/dev/null)
    /tmp/env/bin/h5bind info

    say "A build, without libhdf5"
    ! /tmp/env/bin/pip install --force-reinstall /dist/*.tar.gz >/tmp/log 2>&1 || die "It passed"
    grep -A 6 'libhdf5 and its headers were not found' /tmp/log | grep -B 2 -A 4 'apt install' ||
        die "The error is of no help:" "$(cat /tmp/log)"

    make demo
    make test
    exit
fi

suite=${1:-bookworm}
root=$PWD/build/$suite
[ "$(id -u)" = 0 ] || die "This needs root: sudo $0 $suite"
command -v debootstrap >/dev/null || die "This needs debootstrap: apt-get install debootstrap"
compgen -G 'dist/*.whl' >/dev/null || die "There is no wheel in dist/: run make wheel"

say "Making a Debian $suite tree in $root"
rm -rf "$root"
mkdir -p build
debootstrap --variant=minbase --include=ca-certificates,gcc,make,python3,python3-venv \
    "$suite" "$root" ${DEBIAN_MIRROR:-} >"$root.log" || die "See $root.log"
# The tree reaches its packages the way this machine does.
for file in /etc/hosts /etc/resolv.conf /etc/pip.conf /etc/ssl/certs/ca-certificates.crt; do
    [ ! -e $file ] || cp --dereference --remove-destination $file "$root$file"
done
mkdir "$root/h5bind"
git archive HEAD | tar -x -C "$root/h5bind"
cp -r dist "$root/dist"

# In a mount namespace, so that nothing stays mounted in a tree that will be deleted.
unshare --mount sh -ec '
    mount -t proc proc "$0/proc"
    mount --rbind /dev "$0/dev"
    exec chroot "$0" env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin \
        PIP_CERT=/etc/ssl/certs/ca-certificates.crt ${PIP_INDEX_URL:+PIP_INDEX_URL=$PIP_INDEX_URL} \
        /h5bind/ci/bare-debian.sh inside' "$root"
rm -rf "$root"
