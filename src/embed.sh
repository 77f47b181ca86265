#!/bin/sh
# Prints C source that holds each given file as a string: style.css becomes ASSET_style_css.
set -eu
for file; do
    echo "const char ASSET_$(basename "$file" | tr . _)[] = {"
    od -An -v -to1 "$file" | sed "s/ \([0-7]*\)/'\\\\\1',/g"
    echo '0};'
done
