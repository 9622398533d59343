#!/bin/sh
# Runs once, on the first host. The hook compiles the model with whichever MPI the site has.
exec mpi-start -pre hooks.sh -- model "$@"
