# shellcheck shell=bash disable=SC2034
# What the scripts of this folder share: installing what is missing, and building. Source it from the project's root.

cli_packages=(
    gcc libc6-dev g++ meson ninja-build pkg-config gettext libxml2-utils libglib2.0-dev libsqlite3-dev libzstd-dev zlib1g-dev
    libarchive-dev libevtx-dev libbfio-dev libxml2-dev libpcre2-dev libtraceevent-dev libdw-dev libelf-dev libiberty-dev libsoup-3.0-dev
    libicu-dev
)
build_packages=(
    "${cli_packages[@]}" libgtk-4-dev libadwaita-1-dev adwaita-icon-theme librsvg2-common fonts-dejavu-core
    desktop-file-utils shared-mime-info libmd4c-dev
)
test_packages=(
    python3 python3-pytest python3-pytest-xdist python3-pyatspi xvfb dbus at-spi2-core xdotool xclip xcompmgr
    imagemagick fonts-cantarell libglib2.0-bin libgtk-4-bin appstream linux-perf util-linux zstd xz-utils zip time
    clang lld llvm flatpak-builder librsvg2-bin bash-completion man-db systemd locales redis-server wrk
)
debian_packages=(build-essential debhelper)
lint_packages=(git clang-format clang-tidy shellcheck flake8 mypy)

# Debian's own, which sees the python3-* packages whatever else is on the PATH.
python=/usr/bin/python3

install_missing() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu. If the build fails, install the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}" >&2
    if [ "$(id -u)" != 0 ]; then
        if ! command -v sudo >/dev/null; then
            echo "There is no sudo. Install those packages as root, then run this again." >&2
            return 1
        fi
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# configure FOLDER [MESON-OPTION...]
configure() {
    local folder=$1
    shift
    if [ ! -e "$folder/build.ninja" ]; then
        meson setup "$folder" "$@"
    elif [ $# -gt 0 ]; then
        meson configure "$folder" "$@"
    fi
}

can_record() {
    [ "$(id -u)" = 0 ] && perf record -q -e cpu-clock -o - true >/dev/null 2>&1 && unshare -m true
}

# report_left_out [TESTS...]: names them, and with CI=true fails if there are any.
report_left_out() {
    [ $# -gt 0 ] || return 0
    printf 'Left out: %s.\n' "$@"
    [ "${CI:-}" != true ]
}

# find_dotnet VERSION VARIABLE FOLDER: succeeds if there is an SDK of that .NET with ASP.NET Core, or micromamba can
# fetch one into that folder of the cache. Exports the variable with its place.
find_dotnet() {
    local version=$1 variable=$2 fetched=${XDG_CACHE_HOME:-$HOME/.cache}/tracelark-build/$3 root
    for root in "${!variable:-}" "$(dirname "$(readlink -f "$(command -v dotnet || echo /)")")" "$fetched/lib/dotnet"; do
        if compgen -G "$root/sdk/$version.*" >/dev/null &&
            compgen -G "$root/shared/Microsoft.AspNetCore.App/$version.*" >/dev/null; then
            export "$variable=$root"
            return
        fi
    done
    command -v micromamba >/dev/null &&
        micromamba create -y -q -p "$fetched" -c conda-forge \
            "dotnet-sdk=$version" "dotnet-aspnetcore=$version" "dotnet-runtime=$version" &&
        export "$variable=$fetched/lib/dotnet"
}
