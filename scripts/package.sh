#!/bin/sh
# Usage: scripts/package.sh TARBALL BUILD ARCH SYSROOT LIBS
# Packs one architecture's static program and libmsleaks, with the manual and the notices of what
# they link.
set -eu
tarball=$1 build=$2 arch=$3 sysroot=$4 libs=$5

name=$(basename "$tarball" .tar.gz)
stage=$(dirname "$tarball")/$name
rm -rf "$stage"
mkdir -p "$stage/licences" "$stage/relink" "$stage/lib/msleaks" "$stage/include/msleaks"

cp "$build/msleaks-bpf" docs/msleaks-bpf.1 LICENSE "$stage/"
cp scripts/completion.bash "$stage/msleaks-bpf.bash"

# Few hosts have Debian's versions of what a library needs, so all of that but glibc goes with it.
bundle_needs_of() {
    for needed in $("$arch-linux-gnu-objdump" -p "$1" | awk '$1 == "NEEDED" { print $2 }'); do
        case $needed in libc.so.* | libm.so.* | ld-linux*) continue ;; esac
        [ ! -e "$stage/lib/msleaks/$needed" ] || continue
        cp "$(find "$sysroot/lib/" "$sysroot/usr/lib/" -name "$needed" -print -quit)" \
            "$stage/lib/msleaks/"
        bundle_needs_of "$stage/lib/msleaks/$needed"
    done
}

cp include/msleaks/activity.h "$stage/include/msleaks/"
cp "$build/libmsleaks.so.1" "$stage/lib/"
ln -s libmsleaks.so.1 "$stage/lib/libmsleaks.so"
bundle_needs_of "$build/libmsleaks.so.1"

for package in libc6 gcc-12-base libbpf1 libelf1 libdw1 libcapstone4 libcjson1 libcsv3 libsqlite3-0 \
    libzstd1 libxxhash0 libunistring2 libiberty-dev zlib1g liblzma5 libbz2-1.0; do
    cp "$sysroot/usr/share/doc/$package/copyright" "$stage/licences/$package.txt"
done
cp build/web/licences.txt "$stage/licences/html-page.txt"
for licence in LGPL-2 LGPL-2.1 LGPL-3 GPL-2 GPL-3; do
    cp "/usr/share/common-licenses/$licence" "$stage/licences/"
done

# The LGPL asks that a user can link the program anew with another build of its libraries.
"$arch-linux-gnu-ld" --relocatable --strip-debug -o "$stage/relink/msleaks-bpf.o" \
    "$build"/obj/user/cli/*.o "$build/libmsleaks-internal.a"

cat > "$stage/NOTICE" <<END
msleaks-bpf is under the licence in LICENSE. This build has other people's libraries linked
in, and in lib/msleaks/, unmodified, from Debian 12. Their notices are in licences/. So are
those of uPlot, d3-flame-graph and d3, which come from npm and are bundled into the HTML page.

These are used under the GNU Lesser General Public License, whose texts are there too:
the GNU C Library (2.1 or later), elfutils' libelf and libdw (3 or later), GNU libunistring
(3 or later) and parts of GNU libiberty (2 or later). You may change them, link the program
with your versions, and reverse-engineer it to debug those changes:

    cc -static -o msleaks-bpf relink/msleaks-bpf.o $libs

The source of each is the Debian source package of this version:

$(sed 's/^/    /' "$sysroot/packages.txt")
END

(cd "$stage" && find . -type f ! -name SHA256SUMS -printf '%P\n' | sort | xargs sha256sum) \
    > "$stage.sums"
mv "$stage.sums" "$stage/SHA256SUMS"
tar --create --gzip --file "$tarball" --directory "$(dirname "$stage")" --sort=name \
    --owner=0 --group=0 --numeric-owner "$name"
rm -rf "$stage"
