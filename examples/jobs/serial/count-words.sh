#!/bin/sh
# Writes the most frequent words of this folder's texts to counts.txt. The argument says how many.
set -eu
export LC_ALL=C

words=$(cat ./*.txt | tr -cs '[:alpha:]' '\n' | tr '[:upper:]' '[:lower:]' | grep .)
echo "$words" | sort | uniq -c | sort -k1,1nr -k2 | awk -v most="$1" 'NR <= most { print $2, $1 }' >counts.txt
echo "counted $(echo "$words" | grep -c .) words on $(uname -n)"
