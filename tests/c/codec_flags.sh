# codec_flags TOP COMPILER: prints the flags that build the engine with each library of the filter
# table that is installed, and without the others. One that the system lacks is taken from the
# environment of `make matrix` for HDF5 2.2, or from the prefix that CODECS_DIR names.
codec_flags() {
    conda=${CODECS_DIR:-$1/.envs/hdf5-2.2}
    optional_libraries "$1" | while read -r key linked header; do
        # shellcheck disable=SC2086
        if printf '#include <%s>\nint main(void) { return 0; }\n' "$header" |
            $2 ${CFLAGS:-} -x c - ${LDFLAGS:-} "-l$linked" -o /dev/null 2>/dev/null; then
            echo "-DH5B_HAVE_$key=1 -l$linked"
        elif [ -f "$conda/include/$header" ]; then
            echo "-DH5B_HAVE_$key=1 -idirafter $conda/include $conda/lib/lib$linked.so"
            echo "-Wl,-rpath,$conda/lib"
        else
            echo "$header was not found, so that codec is not tested" >&2
            echo "-DH5B_HAVE_$key=0"
        fi
    done
}

no_codec_flags() {
    optional_libraries "$1" | sed 's/\([^ ]*\).*/-DH5B_HAVE_\1=0/'
}

optional_libraries() {
    sed -n 's/^ *LIBRARY(\([A-Z0-9]*\), "[^"]*", "\([^"]*\)", "\([^"]*\)").*/\1 \2 \3/p' \
        "$1/src_c/engine/filter_table.h"
}
