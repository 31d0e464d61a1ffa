#!/usr/bin/env bash
# Makes renders/gallery/ again from the shipped scenes as they are written: all of it, or the parts named.
#
#     renders/gallery/make.sh [fireball] [smoke] [campfire] [stunt] [night-glow] [caustics] [photon-room] [balloons]
#                             [pour] [blast] [figures]
#
# It needs ffmpeg for the movie, and Open Image Denoise for five of the stills.
# FLASHPOT is the full path of a binary to use in place of a release build.
# Finished work under renders/ is kept.
set -euo pipefail
cd "$(dirname "$0")/../.."
gallery=renders/gallery

flashpot() {
    if [[ -n ${FLASHPOT:-} ]]; then "$FLASHPOT" "$@"; else cargo run --quiet --release -- "$@"; fi
}

still() {
    flashpot run "scenes/$1.toml" --frames "$2" --set 'develop.format="jpeg"'
    cp "renders/$1/jpg/$1.$(printf %04d "$2").jpg" "$gallery/${3:-$1}.jpg"
}

(($#)) || set -- fireball smoke campfire stunt night-glow caustics photon-room balloons pour blast figures
for part; do
    case $part in
    fireball)
        flashpot run scenes/fireball.toml
        cp renders/fireball/fireball.mp4 "$gallery/"
        still fireball 9 fireball-early
        still fireball 21
        ;;
    smoke) still smoke 62 ;;
    campfire) still campfire 41 ;;
    stunt) still stunt 1030 ;;
    night-glow) still night-glow 14 ;;
    caustics) still caustics 1 ;;
    photon-room) still photon-room 27 ;;
    balloons) still balloon 36 balloons ;;
    pour) still pour 20 ;;
    blast) still blast 10 ;;
    figures)
        flashpot simulate scenes/fireball.toml --frames 21
        flashpot figure slice scenes/fireball.toml --frame 21 --x-range=-3.5,3.5 --y-range 0,7.5
        cp renders/fireball/figures/slice.png "$gallery/fireball-slice.png"
        flashpot simulate scenes/flight.toml
        flashpot figure plot scenes/flight.toml --width page --height 36 --title 'An hour in a hot-air balloon'
        cp renders/flight/figures/plot.png "$gallery/flight-plot.png"
        ;;
    *)
        echo "make.sh: there is no part named $part" >&2
        exit 2
        ;;
    esac
done
