#!/bin/sh
# Runs once, on the first host. Outside a Drover job, write `drover mpi start` for `mpi-start`.
exec mpi-start -v -pre hooks.sh -post hooks.sh -- pi "$@"
