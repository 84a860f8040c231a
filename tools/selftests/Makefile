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
CFLAGS += -I$(top)/include -I$(top)/tools/common -I$(top)/tools/lib/include -I$(top)/tools/lib
CFLAGS += $(if $(filter 1,$(WERROR)),-Werror)

# NVIDIA's header, if there is one, for nvml_abi_test.
nvml_dirs := $(NVML_INCLUDE) $(foreach dir,$(CONDA_PREFIX) $(CUDA_HOME) /usr/local/cuda /opt/cuda \
	/usr,$(dir)/include $(dir)/targets/*/include)
nvml_h := $(abspath $(firstword $(wildcard $(nvml_dirs:=/nvml.h))))
CFLAGS += $(if $(nvml_h),-DNVML_H='"$(nvml_h)"')

TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
TEST_PROGS := $(wildcard *_test.sh)
TEST_FILES := $(filter-out $(TEST_PROGS),$(wildcard *.sh))
LOCAL_HDRS := $(wildcard *.h $(top)/include/uapi/linux/*.h) $(OUTPUT)/.command
# Some tests include parts of the daemon.
LOCAL_HDRS += $(wildcard $(top)/tools/lib/hw/*.[ch])
LOCAL_HDRS += ../lib/hw/nvidia/nvml_abi.h $(wildcard ../lib/include/*.h ../common/*.h) ../common/names.c
LOCAL_HDRS += $(top)/include/gpu_pmu_catalog.h
LOCAL_HDRS += ../gpupmu/top/model.c ../gpupmu/top/model.h
LOCAL_HDRS += $(wildcard $(top)/tools/lib/hw/amdgpu/table.[ch])
LOCAL_HDRS += $(wildcard ../gpupmu/metrics/*.h) ../gpupmu/expr.h
LOCAL_HDRS += stress/stress.h
objects := $(OUTPUT).objects
helpers := $(filter-out %_test.c,$(wildcard *.c))

include $(kselftest)/lib.mk

$(TEST_GEN_PROGS): $(helpers:%.c=$(objects)/%.o)
$(objects)/%.o: %.c $(LOCAL_HDRS)
	@mkdir -p $(@D)
	$(Q)$(COMPILE.c) -o $@ $<

# The top Makefile builds these two, which are linked into OUTPUT.
library := $(top)/build/lib/libgpupmu.so.1
sample := $(top)/build/samples/region
$(filter $(OUTPUT)/library_%,$(TEST_GEN_PROGS)): $(library)
$(OUTPUT)/library_%: private LDFLAGS += -Wl,-rpath,'$$ORIGIN'

metric_tests := $(addprefix $(OUTPUT)/,formula_test metrics_test planner_test)
$(metric_tests): $(wildcard ../gpupmu/metrics/*.c) ../gpupmu/expr.c ../common/util.c
$(metric_tests): private CFLAGS += -I$(top)/include -I$(top)/tools/gpupmu
$(metric_tests): private LDLIBS += -lexpat -lm

$(OUTPUT)/stress_test: $(wildcard stress/*.c)

all: $(OUTPUT)/nvml/libnvidia-ml.so.1
$(OUTPUT)/nvml/libnvidia-ml.so.1: nvml/fake.c $(LOCAL_HDRS)
	@mkdir -p $(@D)
	$(Q)$(LINK.c) -shared -fPIC -o $@ $<

all: $(OUTPUT)/steady_feed
$(OUTPUT)/steady_feed: steady/feed.c $(LOCAL_HDRS)
	$(Q)$(LINK.c) -o $@ $<

all: $(OUTPUT)/in_query
$(OUTPUT)/in_query: query/region.c $(library) $(LOCAL_HDRS)
	$(Q)$(LINK.c) -I$(top)/tools/lib -Wl,-rpath,'$$ORIGIN' -o $@ $< $(library)

# What the manual shows. The commands are taken anew each time, as a page may have gone.
all: $(OUTPUT)/count $(OUTPUT)/reports docs
$(OUTPUT)/count $(OUTPUT)/reports: $(OUTPUT)/%: $(top)/samples/%.c $(LOCAL_HDRS)
	$(Q)$(LINK.c) -o $@ $<

docs:
	@mkdir -p $(OUTPUT)/docs
	$(Q)ln -sfrT $(top)/Documentation/ABI/testing $(OUTPUT)/docs/ABI
	$(Q)../docs/commands vm ../docs/exceptions $(top)/*.md $(top)/Documentation/*.rst \
		>$(OUTPUT)/docs/commands

# Changes with the flags or the list of helpers, which timestamps do not show.
$(OUTPUT)/.command: export command := $(LINK.c) $(helpers)
$(OUTPUT)/.command: FORCE
	@echo "$$command" | cmp -s - $@ || echo "$$command" >$@

# OUTPUT holds all that run.sh needs and no test that is gone, so that it can be
# copied to another machine.
linked := $(TEST_PROGS) $(TEST_FILES) settings ../scripts/count-ktap $(library) $(sample)
stale := $(filter-out $(TEST_GEN_PROGS) $(addprefix $(OUTPUT)/,$(TEST_PROGS)), \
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
