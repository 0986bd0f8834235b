# shellcheck shell=bash
# The life of one broker, for .ci/brokers. Each function takes the broker's name, kafka or pulsar.
# Its ports, process id, log and data are in $ORIEL_BROKERS_DIR/NAME.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/oriel/brokers
ready_seconds=180
java_flags=(
	-Xms64m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData
	-Djava.net.preferIPv4Stack=true
	-Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS
)

say() { echo "brokers: $*" >&2; }
die() { say "$@"; exit 1; }

install_tools() {
	local tool missing=() sudo=()
	for tool in javac:default-jdk-headless mvn:maven ss:iproute2 curl:curl; do
		command -v "${tool%:*}" >/dev/null || missing+=("${tool#*:}")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || sudo=(sudo)
	say "installing ${missing[*]}"
	"${sudo[@]}" apt-get update -qq >&2
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# The folder is named after the pom's content, so an edited pom gets fresh jars.
jars() { echo "$cache/$1-$(sha256sum <"$root/.ci/broker/$1/pom.xml" | cut -c1-12)"; }

fetch() (
	lib=$(jars "$1")
	mkdir -p "$cache"
	exec 9>"$cache/lock"
	flock 9
	[[ -d $lib ]] && return
	say "fetching $1"
	rm -rf "$lib.part"
	output=$(mvn -B -q -f "$root/.ci/broker/$1/pom.xml" dependency:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory="$lib.part" 2>&1) || die "cannot fetch $1: $output"
	mv "$lib.part" "$lib"
)

# Ports lie below the kernel's ephemeral range, so no client takes one while its broker is down.
free_ports() {
	local taken
	taken=$(ss -Htan | awk '{ sub(/.*:/, "", $4); print $4 }'; cat "$ORIEL_BROKERS_DIR"/*/ports 2>/dev/null || true)
	seq 10000 32000 | grep -vxF "${taken:-0}" | shuf -n 3
}

port() { sed -n "$2p" "$ORIEL_BROKERS_DIR/$1/ports"; }

create() {
	local dir=$ORIEL_BROKERS_DIR/$1 conf
	mkdir -p "$dir/tmp"
	free_ports >"$dir/ports"
	jars "$1" >"$dir/jars"
	conf=$(<"$root/.ci/broker/$1/server.conf")
	conf=${conf//@PORT1@/$(port "$1" 1)}
	conf=${conf//@PORT2@/$(port "$1" 2)}
	echo "${conf//@DATA@/"$dir/data"}" >"$dir/server.conf"
	[[ $1 == kafka ]] || return 0
	java "${java_flags[@]}" -cp "$(<"$dir/jars")/*" kafka.tools.StorageTool format \
		--cluster-id b3JpZWwtdGVzdC1rYWZrYQ --config "$dir/server.conf" >"$dir/log" 2>&1 ||
		give_up kafka "cannot format its storage"
}

# The command line proves that the id has not passed to another process.
running() {
	local dir=$ORIEL_BROKERS_DIR/$1
	[[ -s $dir/pid ]] && grep -qsF "$dir/server.conf" "/proc/$(<"$dir/pid")/cmdline"
}

launch() {
	local dir=$ORIEL_BROKERS_DIR/$1 main
	case $1 in
	kafka) main=(kafka.Kafka "$dir/server.conf") ;;
	pulsar) main=(
		-XX:MaxDirectMemorySize=512m -Dio.netty.tryReflectionSetAccessible=true -Dotel.sdk.disabled=true
		--add-opens=java.base/{java.io,java.nio,java.util.zip,jdk.internal.misc,jdk.internal.platform,sun.net,sun.nio.ch}=ALL-UNNAMED
		--add-opens=java.management/sun.management=ALL-UNNAMED
		org.apache.pulsar.PulsarStandaloneStarter --config "$dir/server.conf"
		--no-functions-worker --no-stream-storage --bookkeeper-port "$(port pulsar 3)"
		--metadata-dir "$dir/data/metadata" --bookkeeper-dir "$dir/data/bookie"
	) ;;
	esac
	[[ ! -f $dir/log ]] || cat "$dir/log" >>"$dir/log.earlier"
	: >"$dir/log"
	# A session of its own lets the server outlive the terminal or test that started it.
	(
		cd "$dir" || exit
		setsid java "${java_flags[@]}" -Djava.io.tmpdir="$dir/tmp" -cp "$(<jars)/*" "${main[@]}" </dev/null >>log 2>&1 &
		echo $! >pid
	)
}

produce_with_java() {
	exec java "${java_flags[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$(<"$ORIEL_BROKERS_DIR/pulsar/jars")/*" \
		"$root/.ci/broker/pulsar/Produce.java" "pulsar://127.0.0.1:$(port pulsar 1)"
}

# pulsar_admin PATH [CURL FLAG...]
pulsar_admin() {
	curl -fs --noproxy '*' --max-time 20 -o /dev/null -H 'Content-Type: application/json' "${@:2}" \
		"http://127.0.0.1:$(port pulsar 2)/admin/v2/$1"
}

# Pulsar has one BookKeeper client for messages and another for schemas, and each learns of the bookie in its own
# time. The health check tries only the first, on a topic of its own. So a new topic and a new schema must work too.
pulsar_ready() {
	local topic=public/default/ready-$RANDOM$RANDOM
	pulsar_admin namespaces/pulsar/system && pulsar_admin brokers/health &&
		pulsar_admin "persistent/$topic/subscription/ready" -X PUT &&
		pulsar_admin "schemas/$topic/schema" -d '{"type":"STRING","schema":"","properties":{}}'
}

ready() {
	case $1 in
	kafka) grep -q 'Kafka Server started' "$ORIEL_BROKERS_DIR/kafka/log" ;;
	pulsar) pulsar_ready ;;
	esac
}

# A BookKeeper client that has missed the bookie's registration is not told of it again.
missed_the_bookie() { [[ $1 == pulsar ]] && grep -q 'Not enough non-faulty bookies' "$ORIEL_BROKERS_DIR/pulsar/log"; }

# After a kill, the bookie deletes its old registration. It can mistake that for the loss of its new one, and then
# deletes and renews it for good. Such a broker works only now and then, so it may pass for ready.
bookie_flaps() { [[ $1 == pulsar ]] && (($(grep -c 'Bookie .* deleted\. path' "$ORIEL_BROKERS_DIR/pulsar/log") > 20)); }

await() {
	local began=$SECONDS pid exposed
	pid=$(<"$ORIEL_BROKERS_DIR/$1/pid")
	until ready "$1" && ! bookie_flaps "$1"; do
		! exited "$pid" || give_up "$1" "exited while starting"
		((SECONDS - began < ready_seconds)) || give_up "$1" "is not ready after $ready_seconds s"
		if missed_the_bookie "$1" || bookie_flaps "$1"; then
			say "$1 has started without its bookie, and is started again"
			halt "$1" KILL
			launch "$1"
			pid=$(<"$ORIEL_BROKERS_DIR/$1/pid")
		fi
		sleep 0.2
	done
	exposed=$(ss -Hltunp | awk -v owner="pid=$pid," 'index($0, owner) && $5 !~ /^127\.0\.0\.1:/ { print $1, $5 }')
	[[ -z $exposed ]] || give_up "$1" "listens beyond loopback, on $exposed"
}

give_up() {
	halt "$1" KILL
	tail -n 40 "$ORIEL_BROKERS_DIR/$1/log" >&2
	die "$1 $2"
}

# A process holds its ports and file locks until its last thread ends. A zombie may wait long to be reaped.
exited() {
	local status
	status=$(cat "/proc/$1/status" 2>/dev/null) || return 0
	[[ $status == *$'State:\tZ'* && $status == *$'Threads:\t1\n'* ]]
}

# halt NAME SIGNAL returns once the process has ended. One that lingers for 30 s is killed.
halt() {
	running "$1" || return 0
	local began=$SECONDS pid
	pid=$(<"$ORIEL_BROKERS_DIR/$1/pid")
	kill -s "$2" "$pid" 2>/dev/null || true
	until exited "$pid"; do
		((SECONDS - began < 30)) || kill -s KILL "$pid" 2>/dev/null || true
		sleep 0.05
	done
}

remove() {
	halt "$1" KILL
	rm -rf "${ORIEL_BROKERS_DIR:?}/$1"
}

environment() {
	printf 'export ORIEL_BROKERS_SCRIPT=%q\n' "$root/.ci/brokers"
	printf 'export ORIEL_BROKERS_DIR=%q\n' "$ORIEL_BROKERS_DIR"
	case $1 in
	kafka) echo "export ORIEL_KAFKA_ADDR=127.0.0.1:$(port kafka 1)" ;;
	pulsar)
		echo "export ORIEL_PULSAR_URL=pulsar://127.0.0.1:$(port pulsar 1)"
		echo "export ORIEL_PULSAR_ADMIN_URL=http://127.0.0.1:$(port pulsar 2)"
		;;
	esac
}
