#!/usr/bin/env bash
# Compiles the Kotlin library and runs it on the JVM against the real LiteRT runtime (Debian or Ubuntu).
# With the argument "timing", prints frame-to-verdict times after a run of the tests.
set -euo pipefail
cd "$(dirname "$0")/../../.."
python=.venv/bin/python android=mobile_export/android build=build/android jars=/usr/share/java

packages=(default-jdk-headless junit5 libandroid-json-org-java libjna-java libopencv-java)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
if [ ! -x .tools/kotlin/bin/kotlinc ]; then
    command -v micromamba >/dev/null || { echo "Install micromamba, which fetches the Kotlin compiler." >&2; exit 2; }
    micromamba create -q -y -p "$PWD/.tools/kotlin" -c conda-forge 'kotlin=2.3'
fi

classpath=$(printf '%s:' $jars/{jna,opencv,json-android,junit-jupiter-api,junit-jupiter-engine,opentest4j,apiguardian-api,picocli}.jar \
    $jars/junit-platform-{commons,console,engine,launcher,reporting}.jar)
runtime=$($python -c 'import ai_edge_litert; print(ai_edge_litert.__path__[0])')/libLiteRt.so
jvm=(java -cp "$classpath$build/tests.jar" -Dfixtures=$build -Dlitert.library="$runtime"
    -Djava.library.path="/usr/lib/jni:/usr/lib/$(uname -m)-linux-gnu/jni")

if [ "${1:-}" = timing ]; then exec "${jvm[@]}" kfas.test.TimingKt 2>/dev/null; fi
rm -rf $build
$python $android/test/prepare.py $build
# The library is compiled from an exported kit, which shows that the kit is whole.
CONDA_PREFIX=$PWD/.tools/kotlin .tools/kotlin/bin/kotlinc -J-Xmx2g -nowarn -cp "$classpath" -include-runtime -d $build/tests.jar \
    $build/stereo/{core,stereo,litert}/src $build/manual $android/test/*.kt $android/test/stand-ins
"${jvm[@]}" org.junit.platform.console.ConsoleLauncher --scan-classpath $build/tests.jar --fail-if-no-tests --disable-banner \
    --disable-ansi-colors 2> >(grep -Ev '^(INFO|WARNING): ' >&2)
