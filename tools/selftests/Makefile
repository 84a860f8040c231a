# SPDX-License-Identifier: GPL-2.0-only

top := $(abspath ../..)
OUTPUT ?= $(top)/build/selftests
$(shell mkdir -p $(OUTPUT))

linux := $(shell $(top)/tools/scripts/kernel-source)
ifeq ($(linux),)
$(error the selftests need the kernel's lib.mk)
endif
kselftest := $(linux)/tools/testing/selftests

# The harness is not written for -Wextra: -isystem keeps its warnings out.
CFLAGS += -O2 -g -Wall -pthread -I$(top)/include/uapi -isystem $(kselftest)
CFLAGS += -Ihelpers -I$(top)/include -I$(top)/tools/common -I$(top)/tools/lib/include -I$(top)/tools/lib
CFLAGS += $(if $(filter 1,$(WERROR)),-Werror)

# The suites are built into one flat directory, so no two of their files may share a name.
suites := kernel daemon library cli
vpath %.c $(suites)
TEST_GEN_PROGS := $(basename $(notdir $(wildcard $(suites:=/*_test.c))))
scripts := $(wildcard $(suites:=/*_test.sh))
LOCAL_HDRS := $(wildcard */*.h */*/*.h $(top)/include/*.h $(top)/include/uapi/linux/*.h)
LOCAL_HDRS += $(wildcard ../lib/include/*.h ../common/*.h) $(OUTPUT)/.command
# Some tests include parts of the sources.
LOCAL_HDRS += $(wildcard ../lib/hw/*.h ../lib/hw/*/*.h ../lib/hw/amdgpu/table.c)
built_scripts := $(addprefix $(OUTPUT)/,$(notdir $(scripts)))
TEST_CUSTOM_PROGS := $(built_scripts)
objects := $(OUTPUT).objects
helpers := $(wildcard helpers/*.c)

include $(kselftest)/lib.mk

$(TEST_GEN_PROGS): $(helpers:%.c=$(objects)/%.o)
$(objects)/%.o: %.c $(LOCAL_HDRS)
	@mkdir -p $(@D)
	$(Q)$(COMPILE.c) -o $@ $<

# The top Makefile builds these two, which are linked into OUTPUT.
library := $(top)/build/lib/libgpupmu.so.1
sample := $(top)/build/samples/query $(top)/samples/slurm-prolog
library_users := $(filter $(OUTPUT)/library_% $(OUTPUT)/stock_oa_test,$(TEST_GEN_PROGS))
$(library_users): $(library)
$(library_users): private LDFLAGS += -Wl,-rpath,'$$ORIGIN'

$(OUTPUT)/stress_test: $(wildcard kernel/stress/*.c)

all: $(OUTPUT)/nvml/libnvidia-ml.so.1
$(OUTPUT)/nvml/libnvidia-ml.so.1: $(wildcard nvml/*.c) work/work.c $(LOCAL_HDRS)
	@mkdir -p $(@D)
	$(Q)$(LINK.c) -shared -fPIC -o $@ $(filter nvml/%.c work/%.c,$^) -lm

fake_ascend := $(addprefix $(OUTPUT)/ascend/,libdcmi.so libascend_hal.so)
all: $(fake_ascend)
$(fake_ascend): $(wildcard ascend/*.c) work/work.c $(LOCAL_HDRS)
	@mkdir -p $(@D)
	$(Q)$(LINK.c) -shared -fPIC -o $@ $(filter ascend/%.c work/%.c,$^)

programs := $(patsubst programs/%.c,$(OUTPUT)/%,$(wildcard programs/*.c))
all: $(programs)
$(OUTPUT)/use_gpu: work/work.c
$(OUTPUT)/usage_feed: $(helpers:%.c=$(objects)/%.o)
$(programs): $(OUTPUT)/%: programs/%.c $(library) $(LOCAL_HDRS)
	$(Q)$(LINK.c) -Wl,-rpath,'$$ORIGIN',--as-needed -o $@ $< $(filter %.o,$^) $(library) -lm

all: $(OUTPUT)/firmware
$(OUTPUT)/firmware: ../tests/programs/firmware.c ../common/util.c ../common/sysfs.c $(LOCAL_HDRS)
	$(Q)$(LINK.c) -o $@ $(filter %.c,$^) -lm

# What the manual shows. The commands are taken anew each time, as a page may have gone.
all: $(OUTPUT)/count $(OUTPUT)/reports docs
$(OUTPUT)/count $(OUTPUT)/reports: $(OUTPUT)/%: $(top)/samples/%.c $(LOCAL_HDRS)
	$(Q)$(LINK.c) -o $@ $<

docs:
	@mkdir -p $(OUTPUT)/docs
	$(Q)ln -sfrT $(top)/Documentation/ABI/testing $(OUTPUT)/docs/ABI
	$(Q)../dev/docs/commands vm ../dev/docs/exceptions $(top)/*.md $(top)/Documentation/*/*.rst \
		>$(OUTPUT)/docs/commands

# Changes with the flags or the list of helpers, which timestamps do not show.
$(OUTPUT)/.command: export command := $(LINK.c) $(helpers)
$(OUTPUT)/.command: FORCE
	@echo "$$command" | cmp -s - $@ || echo "$$command" >$@

# OUTPUT holds all that run.sh needs and no test that is gone, so that it can be
# copied to another machine.
linked := $(scripts) $(wildcard helpers/*.sh) run.sh settings ../scripts/count-ktap $(library) $(sample)
stale := $(filter-out $(TEST_GEN_PROGS) $(built_scripts), \
	$(wildcard $(OUTPUT)/*_test $(OUTPUT)/*_test.sh))
all: links
# After the docs, whose link is replaced through a temporary name that find would trip over.
links: docs
	$(Q)find $(OUTPUT) -xtype l -delete
	$(Q)rm -f $(stale)
	$(Q)ln -sfr $(linked) $(OUTPUT)

# The kernel's runner looks for "settings" only inside a kernel tree.
run_tests: export kselftest_override_timeout := $(shell sed -n 's/^timeout=//p' settings)
run_tests: export PATH := $(top)/build/bin:$(PATH)

.PHONY: docs links FORCE
