# Installs the other engines and servers into build/interop, unless they are there.
set -euo pipefail
source tools/common.sh

home=$(realpath -m build/interop)
prefix=$home/env
azurite=azurite@3.35.0
gcs_server=github.com/fsouza/fake-gcs-server@v1.56.1
oldest_pyspark="pyspark==4.0.0"
delta_jars="io.delta:delta-spark_4.2_2.13:4.4.1"
# The server asks for Armeria 1.41.1, which not every mirror of Maven Central has.
unity_jars="io.unitycatalog:unitycatalog-server:0.8.0
  com.linecorp.armeria:armeria:1.40.0 com.linecorp.armeria:armeria-prometheus1:1.36.0"

# once NAME WANTED COMMAND...: runs the command unless it already succeeded for this text of what is wanted.
once() {
  local stamp=$prefix/.installed-$1 wanted=$2 log
  [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || return 0
  echo "dev: installing $1" >&2
  log=$(PATH=$prefix/bin:$PATH "${@:3}" 2>&1 </dev/null) || die "$log" "could not install $1; the cause is above."
  printf '%s' "$wanted" >"$stamp"
}

# install_jars FOLDER ARTIFACTS [MAVEN_OPTION...]: copies the artifacts and what they depend on.
install_jars() {
  local work=$home/maven trust=() dependencies= name group artifact version
  rm -rf "$work" "$1" && mkdir -p "$work"
  # conda's Java has its own list of certificate authorities, which lacks those that the machine added.
  local bundle=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}
  if [ -f "$bundle" ]; then
    openssl pkcs12 -export -nokeys -jdktrust anyExtendedKeyUsage -in "$bundle" -out "$work/trust.p12" \
      -passout pass:changeit || return
    trust=("-Djavax.net.ssl.trustStore=trust.p12" -Djavax.net.ssl.trustStorePassword=changeit)
  fi
  for name in $2; do
    IFS=: read -r group artifact version <<<"$name"
    dependencies+="<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId>"
    dependencies+="<version>$version</version></dependency>"
  done
  cat >"$work/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>upriver</groupId><artifactId>interop</artifactId><version>0</version>
  <dependencies>$dependencies</dependencies>
</project>
POM
  (cd "$work" && MAVEN_OPTS="${MAVEN_OPTS:-} ${trust[*]}" mvn --batch-mode --quiet \
    dependency:copy-dependencies -DoutputDirectory="$1" "${@:3}")
}

install_chromium() {
  command -v chromium chromium-browser google-chrome >/dev/null && return
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "dev: the browser tests need Chromium on PATH; on Debian: sudo apt-get install chromium" >&2
    return
  fi
  echo "dev: installing chromium" >&2
  local log
  log=$({ apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends chromium; } \
    2>&1 </dev/null) || die "$log" "could not install chromium; the cause is above."
}

export JAVA_HOME=$prefix/lib/jvm
mkdir -p "$home"
(
  flock 9
  make_env "$root/tests/interop/environment.yml" "$prefix"
  # The Go build is bound by the processor and the rest by the network, so they overlap well.
  # Without optimisation it is faster to build, and the server is still never what a test waits for.
  once fake-gcs-server "$gcs_server" env -u GOROOT GOBIN="$prefix/bin" CGO_ENABLED=0 \
    go install -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' "$gcs_server" &
  go_build=$!
  once python-packages "$(cat tests/interop/requirements.txt)" \
    python -m pip install --no-compile --requirement tests/interop/requirements.txt
  once oldest-pyspark "$oldest_pyspark" \
    python -m pip install --no-compile --no-deps --upgrade --target "$prefix/oldest-pyspark" "$oldest_pyspark"
  # Spark brings its own, newer, copies of Delta's other dependencies.
  once delta-jars "$delta_jars" install_jars "$home/jars" "$delta_jars" -DincludeGroupIds=io.delta,io.unitycatalog
  once unity-jars "$unity_jars" install_jars "$home/unity" "$unity_jars"
  once azurite "$azurite" npm install --global --prefix "$prefix" --no-audit --no-fund --ignore-scripts "$azurite"
  install_chromium
  wait "$go_build"
) 9>"$home/.lock"
