# SPDX-License-Identifier: GPL-2.0-only
#
# The targets that people type. The kernel's build system reads Kbuild instead.

MAKEFLAGS += --no-print-directory
# Through the environment only: as an override, CFLAGS would undo lib.mk's.
MAKEOVERRIDES :=
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
export GPU_PMU_DATA ?= $(abspath ../shared/data)

ifeq ($(V),1)
Q :=
msg := @:
else
Q := @
msg := @printf '  %-7s %s\n'
endif

quote = '$(subst ','\'',$1)'

export_objs := $(patsubst %.c,build/obj/%.o,$(wildcard tools/gpupmu/export/*.c))
cli_objs := $(filter-out $(export_objs),$(patsubst %.c,build/obj/%.o, \
	$(wildcard tools/gpupmu/*.c tools/gpupmu/*/*.c)))
common_objs := $(patsubst %.c,build/obj/%.o,$(wildcard tools/common/*.c))
lib_objs := $(common_objs) $(patsubst %.c,build/obj/%.o, \
	$(wildcard tools/lib/*.c tools/lib/*/*.c tools/lib/*/*/*.c))
cli_flags := -std=gnu11 -D_GNU_SOURCE -pthread -Iinclude/uapi -Iinclude -Itools/common \
	-Itools/lib/include -Itools/lib -Itools/gpupmu \
	-DGPUPMU_VERSION=$(file <VERSION) -Wall -Wextra $(if $(filter 1,$(WERROR)),-Werror)
# build/deps is there only if this machine lacks one of these libraries, and the user is not root.
cli_flags += -idirafter build/deps/include
cli_libs := -Lbuild/deps/lib -lexpat -ljson-c -lncursesw -ltinfo -ldl -lm
cli_cc := $(CC) $(cli_flags) $(CPPFLAGS) $(CFLAGS)

all: modules tools

modules:
	$(Q)tools/scripts/build-modules

tools: build/bin/gpupmu build/libexec/gpupmu-export library

library: $(addprefix build/lib/,libgpupmu.so libgpupmu.a pkgconfig/gpupmu.pc) build/samples/query

# The library does not export tools/common, so the command has a copy of its own.
# "make install" links those in build/install, which look for the library where that is installed.
commands := build/bin/gpupmu build/install/gpupmu
exporters := build/libexec/gpupmu-export build/install/gpupmu-export
build/bin/gpupmu build/libexec/gpupmu-export: private runpath := $$ORIGIN/../lib
$(commands): $(cli_objs) $(common_objs)
$(exporters): $(export_objs) build/obj/cli.a
$(exporters): private cli_libs += -lmicrohttpd
$(commands) $(exporters): build/lib/libgpupmu.so.1 build/obj/list
	$(msg) LD $@
	@mkdir -p $(@D)
	$(Q)$(cli_cc) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $< -Wl,--as-needed $(cli_libs) $(LDLIBS) \
		$(if $(runpath),-Xlinker -rpath -Xlinker $(call quote,$(runpath)))

# A program takes from these archives only what it calls. They are thin, as file names repeat.
build/obj/cli.a: $(filter-out %/main.o,$(cli_objs)) $(common_objs)
build/obj/cli.a build/obj/product.a build/obj/helpers.a: build/obj/list
	$(msg) AR $@
	@rm -f $@
	$(Q)$(AR) rcsTP $@ $(filter %.o,$^)

# Link-time optimisation would leave no symbols for objcopy to hide.
$(lib_objs): private object_flags := -fPIC -fno-semantic-interposition -fno-lto

# The private calls carry the release's number, so the loader refuses another release's gpupmu.
build/obj/libgpupmu.map: tools/lib/libgpupmu.map build/obj/command
	$(Q)sed "s/^GPUPMU_PRIVATE/&_$$(tr -c '[:alnum:].\n' _ <VERSION)/" $< >$@

# The direct backend's threads can outlast gpupmu_free(), so dlclose() must leave the code.
build/lib/libgpupmu.so.1: $(lib_objs) build/obj/libgpupmu.map build/obj/list
	$(msg) LD $@
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),-z,defs,-z,relro,-z,nodelete \
		-Wl,--version-script=build/obj/libgpupmu.map -o $@ $(lib_objs) -pthread -ldl

build/lib/libgpupmu.so: build/lib/libgpupmu.so.1
	$(Q)ln -sf $(<F) $@

# One object, in which all but the public calls are local and cannot clash with a program's names.
build/lib/libgpupmu.a: $(lib_objs) tools/lib/libgpupmu.map build/obj/list
	$(msg) AR $@
	@mkdir -p $(@D)
	$(Q)$(CC) -r -nostdlib -o build/obj/libgpupmu.o $(lib_objs)
	$(Q)sed -nE '/^GPUPMU_PRIVATE/,/^}/d; s/^\s*(gpupmu_.*);/\1/p' tools/lib/libgpupmu.map \
		>build/obj/public
	$(Q)$(OBJCOPY) --wildcard --keep-global-symbols=build/obj/public build/obj/libgpupmu.o
	$(Q)$(AR) rcs $@ build/obj/libgpupmu.o

# build/ is laid out as a prefix, with only the public headers.
build/lib/pkgconfig/gpupmu.pc: tools/lib/gpupmu.pc VERSION
	@mkdir -p $(@D) build/include/linux
	$(Q)ln -sfr tools/lib/include/gpupmu.h build/include
	$(Q)ln -sfr include/uapi/linux/*.h build/include/linux
	$(Q)sed "s/@VERSION@/$$(cat VERSION)/" $< >$@

build/samples/%: samples/%.c build/lib/libgpupmu.so
	$(msg) CC $<
	@mkdir -p $(@D)
	$(Q)$(cli_cc) $(LDFLAGS) -o $@ $< -Lbuild/lib -lgpupmu -Wl,-rpath,'$$ORIGIN/../lib'

build/obj/%.o: %.c build/obj/command
	$(msg) CC $<
	@mkdir -p $(@D)
	$(Q)$(cli_cc) $(object_flags) -MMD -MP -c -o $@ $<

# These change with the flags and with the list of files, which timestamps do not show.
build/obj/command: private export text := $(cli_cc) $(LDFLAGS) $(LDLIBS)
build/obj/list: private export text := $(cli_objs) $(export_objs) $(lib_objs)
build/obj/command build/obj/list: FORCE | tools-deps
	@mkdir -p $(@D)
	@echo "$$text" | cmp -s - $@ || echo "$$text" >$@

-include $(cli_objs:.o=.d) $(export_objs:.o=.d) $(lib_objs:.o=.d)

include dist/install.mk
include tools/tests/tests.mk
-include tools/hw-check/hw-check.mk

selftests: library
	$(Q)$(MAKE) -C tools/selftests

# Two of the tests' programs, built without the tests' harness, which would be a large download.
build/demo/%: tools/tests/programs/%.c $(common_objs) build/lib/libgpupmu.so.1
	$(msg) CC $<
	@mkdir -p $(@D)
	$(Q)$(cli_cc) -Wno-unused-parameter -Wno-missing-field-initializers $(LDFLAGS) -o $@ $^ -lm

demo: vm-deps
	$(Q)tools/vm/demo/run

shell: vm-deps
	$(Q)tools/vm/run --interactive --add tools/vm/shell -- sh shell

test test-all:
	$(Q)tools/scripts/install-deps vm judges
	$(Q)tools/scripts/test $(if $(filter test-all,$@),--all)

matrix:
	$(Q)tools/scripts/install-deps vm judges
	$(Q)tools/scripts/matrix

bench_sources := $(wildcard tools/dev/bench/*.c) \
	$(addprefix tools/selftests/helpers/,common.c event.c fed_unit.c feed.c insmod.c job.c \
		oa.c quiet.c ring.c sim.c standin.c tree.c usage.c)

build/bench: $(bench_sources) $(wildcard tools/selftests/helpers/*.h include/uapi/linux/*.h)
	$(msg) CC $@
	@mkdir -p $(@D)
	$(Q)$(cli_cc) -Itools/selftests/helpers -Wno-unused-parameter $(LDFLAGS) -o $@ \
		$(bench_sources)

bench: vm-deps
	$(Q)$(MAKE) build/bench
	$(Q)tools/dev/bench/run $(BENCHES)

OPS ?= 1000000
SEED ?= $(shell date +%s)

# The timeout only ends a hang: it allows 20 ms an operation.
stress: vm-deps
	$(Q)$(MAKE) -C tools/selftests $(CURDIR)/build/selftests/stress_test
	@mkdir -p build/logs
	$(Q)tools/vm/run --kernel $(or $(KERNEL),debug) --timeout $$((600 + $(OPS) / 50)) \
		--log build/logs/stress.console --add build/selftests/stress_test -- sh -c \
		'modprobe gpu_pmu_sim && STRESS_OPS=$(OPS) STRESS_SEED=$(SEED) ./stress_test'

faults: vm-deps
	$(Q)$(MAKE) -C tools/selftests $(CURDIR)/build/selftests/alloc_fault_test
	$(Q)GPU_PMU_SLOWNESS=20 tools/vm/run --kernel debug --add build/selftests/alloc_fault_test \
		-- sh -c 'modprobe gpu_pmu_sim && ALLOC_ALL=1 ./alloc_fault_test'

FUZZ_SECONDS ?= 30

# A target's name, and the code that it is linked with.
fuzz_amdgpu_table := tools/lib/hw/amdgpu/table.c
fuzz_intel_oa := $(addprefix tools/lib/hw/intel/oa_,driver.c i915.c stream.c xe.c) \
	tools/common/oa_report.c build/obj/product.a
fuzz_ascend_records := $(addprefix tools/lib/hw/ascend/,model.c records.c)

fuzz: fuzz-amdgpu_table fuzz-ascend_records fuzz-intel_oa

fuzz-intel_oa: build/obj/product.a
fuzz-%: FORCE
	@mkdir -p build/fuzz/$*.corpus
	$(Q)clang $(cli_flags) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-o build/fuzz/$* tools/dev/fuzz/$*.c $(fuzz_$*)
	$(Q)cd build/fuzz && ./$* -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -len_control=0 $*.corpus

docs:
	$(Q)tools/scripts/install-deps docs
	$(Q)sphinx-build -q -E -W --keep-going -d build/doctrees Documentation build/docs

build/events-page: tools/dev/docs/events.c build/obj/tools/common/names.o
	$(msg) CC $<
	@mkdir -p $(@D)
	$(Q)$(cli_cc) $(LDFLAGS) -o $@ $^

events-page: build/events-page
	$(Q)$< >Documentation/tools/events.rst

lint:
	$(Q)tools/scripts/install-deps lint
	$(Q)CLI_FLAGS='$(cli_flags)' tools/dev/lint $(LINT)

# Asks the compiler, as CC and CPPFLAGS may lead to libraries of the user's own.
tools-deps:
	$(Q)$(cli_cc) -E -include expat.h -include json-c/json.h -include curses.h \
		-include microhttpd.h -x c /dev/null >/dev/null 2>&1 || tools/scripts/tools-deps

vm-deps:
	$(Q)tools/scripts/install-deps vm

clean:
	$(Q)rm -rf build

help:
	@echo 'tools      build/bin/gpupmu and build/lib/libgpupmu; needs no kernel and no root'
	@echo 'modules    the kernel modules, in build/<kernel release>/'
	@echo 'all        both (the default)'
	@echo 'install    all of it, with the modules through DKMS if there is one; uninstall'
	@echo 'deb, rpm   packages, in build/deb/ and build/rpm/'
	@echo 'hw-check   compare gpupmu with the GPUs of this machine; needs no module and no root'
	@echo 'demo       perf stat, the energy of one job, and why its GPU was idle; simulated, in a VM'
	@echo 'shell      a shell in that VM'
	@echo 'check      the tests that need no kernel; "tests" only builds them'
	@echo 'test       those, the selftests in VMs, and the tests that install or boot'
	@echo 'test-all   also on a debug kernel, with line coverage'
	@echo 'selftests  only builds the tests for the VM, in build/selftests/'
	@echo 'matrix     build and test on the newest kernel that Debian has, PREEMPT_RT and arm64'
	@echo 'test-install  every way to install, upgrade and remove, on a clean Debian'
	@echo 'bench      costs in instructions, in a VM for each test kernel'
	@echo 'stress     OPS random operations from SEED, on the debug kernel'
	@echo 'faults     fail every allocation in turn, where test-all leaves some out'
	@echo 'fuzz       libFuzzer on the parsers of gpu_metrics, OA and Ascend records; needs clang'
	@echo 'docs       the manual as HTML, in build/docs/'
	@echo 'lint       the static checks; LINT=sources or LINT=builds for half of them'
	@echo 'clean      remove build/'
	@echo
	@echo 'KDIR=DIR         kernel headers that "make modules" builds against'
	@echo 'KERNEL=NAME      6.1, 6.12, 6.12-rt, 6.12-arm64, newest, debug, a build tree or a release'
	@echo 'PREFIX, DESTDIR  where "make install" copies to: see Documentation/admin-guide/install.rst'
	@echo 'TESTS="A B"      only these test programs, for check and test'
	@echo 'PERF=FILE        the perf binary for the VM'
	@echo 'WERROR=1, V=1    make warnings errors; show commands'
	@echo
	@echo 'Documentation/internals/testing.rst has the rest.'

.PHONY: all modules tools library selftests demo shell test bench fuzz lint tools-deps vm-deps clean \
	test-all matrix stress faults docs events-page help FORCE
.DELETE_ON_ERROR:
