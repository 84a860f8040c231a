#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Runs the KUnit suites of driver/tests, and passes their cases on as its own.
# KUNIT_SEED chooses their random numbers.

results=/sys/kernel/debug/kunit

skip_all()
{
	echo "1..0 # SKIP $1"
	exit 4
}

echo "KTAP version 1"
[ "$(id -u)" = 0 ] || skip_all "needs root"
grep -qs gpu_pmu_kunit "/lib/modules/$(uname -r)/modules.dep" ||
	skip_all "needs gpu_pmu_kunit, which is built only for a kernel with KUnit"

modprobe gpu_pmu_kunit ${KUNIT_SEED:+"seed=$KUNIT_SEED"} || exit
trap 'rmmod gpu_pmu_kunit || exit' EXIT
[ -d $results ] || skip_all "needs debugfs and CONFIG_KUNIT_DEBUGFS"
echo "# seed $(cat /sys/module/gpu_pmu_kunit/parameters/seed)"

# The plan is the sum of the suites' plans, so a case that is missing shows.
awk '
	/^    # Subtest: / { suite = $3; next }
	/^    1\.\./ { plan += substr($1, 4); next }
	/^    (not )?ok / {
		verdict = $1 == "ok" ? "ok" : "not ok"
		sub(/^    (not )?ok [0-9]+ /, "")
		print verdict, ++number, suite "." $0
		failed += verdict != "ok"
		next
	}
	/^not ok / { failed++ }
	!/KTAP version|^1\.\.|^ok |^# |# module: |: seed [0-9]+$/ { print "#", $0 }
	END { print "1.." plan + 0; exit failed > 0 }
' $results/gpu_pmu_*/results
