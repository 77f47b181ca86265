#!/bin/sh
# Writes build/dnnlens-VERSION-linux-ARCH.tar.gz, which runs wherever there is glibc 2.28 or later.
# `./bootstrap portable` calls this. The compiler and most libraries are conda-forge's, which are
# made for that glibc. cJSON and libiberty are the system's, since they need nothing newer.
set -eu
cd "$(dirname "$0")"
OLDEST_GLIBC=2.28

arch=$(uname -m)
platform=linux-$(echo "$arch" | sed 's/x86_64/64/')
work=$PWD/build-portable
tools=$work/tools
name=dnnlens-$(./configure --version | sed -n '1s/.* //p')-linux-$arch
root=$work/$name
licences=$root/share/doc/dnnlens/licences

[ -d "$tools/conda-meta" ] || micromamba create -y -p "$tools" -c conda-forge "gcc_$platform" \
    "sysroot_$platform=$OLDEST_GLIBC" patchelf pcre2 jansson 'libarchive=*=lgpl*' zlib util-linux \
    xxhash elfutils libiconv
system=$(pkg-config --variable=libdir libcjson)
cp -R /usr/include/cjson /usr/include/libiberty "$tools/include"
cp -P "$system"/libcjson.so* "$system/libiberty.a" "$tools/lib"

rm -rf "$root"
mkdir -p "$work/objects" "$licences" build
(
    cd "$work/objects"
    PATH=$tools/bin:$PATH
    ../../configure -q --prefix=/usr/local --without-dnnl CC="$arch-conda-linux-gnu-gcc" CFLAGS=-O2 \
        CPPFLAGS="-isystem $tools/include" LDFLAGS="-s -L$tools/lib -Wl,-rpath-link,$tools/lib" \
        DEPS_CFLAGS="-isystem $tools/include/cjson -isystem $tools/include/libsmartcols" XXHASH_CFLAGS=' ' \
        DEPS_LIBS='-lpcre2-8 -ljansson -lcjson -larchive -lz -lsmartcols -lelf -ldw -liconv'
    make -s -j"$(nproc)"
    make -s install prefix="$root"
)

# The compiler has pointed each program at its own folder of libraries.
libraries=$(ldd "$root/bin/dnnlens" | awk -v tools="$tools" 'index($3, tools) == 1 { print $1 }')
"$tools/bin/patchelf" --remove-rpath "$root"/lib/dnnlens/*
# shellcheck disable=SC2016 # the loader expands it
"$tools/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib/dnnlens' "$root/bin/dnnlens"
for library in $libraries; do
    cp -L "$tools/lib/$library" "$root/lib/dnnlens"
done
for file in $(echo "$libraries" | sed 's,^,lib/,') include/xxhash.h; do
    grep -l "\"$file\"" "$tools"/conda-meta/*.json | while read -r record; do
        package=$(sed -n 's/.*"extracted_package_dir": *"\([^"]*\)".*/\1/p' "$record")
        cp -RT "$package/info/licenses" "$licences/$(basename "$package")"
    done
done
cp /usr/share/doc/libcjson1/copyright "$licences/cjson"
cp /usr/share/doc/libiberty-dev/copyright "$licences/libiberty"
# libsmartcols is under the LGPL 2.1, and the LGPL 3 of elfutils builds on the GPL 3.
cp /usr/share/common-licenses/LGPL-2.1 /usr/share/common-licenses/GPL-3 "$licences"
mkdir "$root/samples"
cp samples/*.log.gz samples/bert.py "$root/samples"

needed=$(objdump -p "$root/bin/dnnlens" "$root"/lib/dnnlens/* | sed -n 's/.* GLIBC_\([0-9.]*\)$/\1/p')
newest=$(printf '%s\n' "$needed" "$OLDEST_GLIBC" | sort -V | tail -n 1)
[ "$newest" = "$OLDEST_GLIBC" ] || { echo "a file of the archive needs glibc $newest" >&2; exit 1; }
tar -czf "build/$name.tar.gz" -C "$work" --owner=0 --group=0 "$name"
