#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Debian's promtool and node_exporter judge what "gpupmu stat" writes in the VM. They run
# on the host, as they are large, and from the cache, as their packages start services.

. "$(dirname "$0")/../helpers/ktap.sh"
. "$scripts/cache.sh"

unpack_judges()
{
	unpack prometheus-node-exporter "$(depends prometheus promtool | grep . || echo prometheus)"
}

write_in_guest()
{
	cat >"$tmp/guest.sh" <<-'END'
		set -e
		modprobe gpu_pmu_sim
		gpu='/sys/kernel/config/gpu_pmu_sim/q"\,'
		mkdir "$gpu"
		echo 'vega20 tgl 910b' >"$gpu/units"
		echo 1 >"$gpu/cores"
		echo 1 >"$gpu/live"
		echo '0 0 aic_cycles 1000000' >"$gpu/rate"
		echo "echo 0 1 xgmi_beats_tx 1000 >'$gpu/inject'; sleep 0.5" >work
		gpupmu stat -I 100 -o summary.prom -- sh work
		gpupmu stat -o metrics.prom -M Roofline,Occupancy,BasicInfo,Link,Power \
			-e 'oa_clocks,oa_slm_bytes_read,gpu/xgmi_beats_tx,link1/,cycles' \
			-- sh work 2>/dev/null
		cat summary.prom
		echo '# next'
		cat metrics.prom
	END
	mkdir "$tmp/summary" "$tmp/metrics"
	"$top/tools/vm/run" --add "$tmp/guest.sh" -- sh guest.sh | tr -d '\r' >"$tmp/both"
	sed '/^# next/,$d' "$tmp/both" >"$tmp/summary/gpu.prom"
	sed '1,/^# next/d' "$tmp/both" >"$tmp/metrics/gpu.prom"
	cat "$tmp/both"
}

# lint NAME
lint()
{
	promtool check metrics <"$tmp/$1/gpu.prom" && grep -c '^gpupmu_' "$tmp/$1/gpu.prom"
}

# scrape NAME: into NAME.page, from an exporter on a port that the kernel picks
scrape()
{
	local pid port='' status=0

	prometheus-node-exporter --web.listen-address=127.0.0.1:0 --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory="$tmp/$1" 2>"$tmp/$1.log" &
	pid=$!
	for _ in $(seq 300); do
		sleep 0.1
		port=$(sed -nE 's/.*address="?127\.0\.0\.1:([1-9][0-9]*).*/\1/p' "$tmp/$1.log" |
			tail -n 1)
		[ -z "$port" ] || break
	done
	[ -n "$port" ] && (
		exec 3<>"/dev/tcp/127.0.0.1/$port" &&
			printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && cat <&3 >"$tmp/$1.page"
	) || status=1
	kill "$pid"
	wait "$pid" || true
	cat "$tmp/$1.log" "$tmp/$1.page"
	return "$status"
}

# all_served NAME
all_served()
{
	[ "$(grep -c '^gpupmu_' "$tmp/$1/gpu.prom")" = "$(grep -c '^gpupmu_' "$tmp/$1.page")" ] &&
		cat "$tmp/$1.page"
}

have_judges()
{
	command -v promtool >/dev/null && command -v prometheus-node-exporter >/dev/null
}

if ! have_judges && command -v apt-get >/dev/null; then
	PATH=$PATH:$(cached prometheus unpack_judges)/usr/bin || true
fi
if ! have_judges; then
	echo "1..0 # SKIP needs promtool and prometheus-node-exporter"
	exit 4
fi

expect "stat writes both files" 0 '^# next' write_in_guest
for name in summary metrics; do
	expect "promtool accepts the $name" 0 '^[1-9]' lint $name
	expect "node_exporter reads the $name" 0 '^node_textfile_scrape_error 0' scrape $name
done
expect "it serves each series of the summary" 0 '^gpupmu_link_tx_bytes_total.* 32000$' \
	all_served summary
expect "it serves each series of the metrics" 0 \
	'^gpupmu_xgmi_beats_tx_total.*name="gpu/xgmi_beats_tx,link1/".* 1000$' all_served metrics
expect "a name comes through as text" 0 'bus_id="sim:q\\"\\\\,"' cat "$tmp/summary.page"
finish
