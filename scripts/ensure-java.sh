#!/bin/sh
# Spark needs Java 17 or later. Install Debian's where that needs no password; otherwise say how.
set -eu

has_java() {
    version=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
    [ "${version:-0}" -ge 17 ]
}

has_java && exit 0
if command -v apt-get >/dev/null; then
    install="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq default-jre-headless"
    if [ "$(id -u)" = 0 ]; then
        sh -c "$install" || true
    elif sudo -n true 2>/dev/null; then
        sudo sh -c "$install" || true
    fi
    has_java && exit 0
    advice="sudo apt-get install openjdk-17-jre-headless"
elif command -v dnf >/dev/null; then
    advice="sudo dnf install java-21-openjdk-headless"
else
    advice="brew install --cask temurin@21"
fi
echo "Spark needs Java 17 or later${JAVA_HOME:+ (JAVA_HOME is $JAVA_HOME)}. Run: $advice" >&2
exit 1
