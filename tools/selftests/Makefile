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
CFLAGS += $(if $(filter 1,$(WERROR)),-Werror)

TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
TEST_PROGS := $(wildcard *_test.sh)
TEST_FILES := $(filter-out $(TEST_PROGS),$(wildcard *.sh))
LOCAL_HDRS := $(wildcard *.h $(top)/include/uapi/linux/*.h) $(OUTPUT)/.command
# Some tests include parts of the daemon.
LOCAL_HDRS += $(wildcard $(top)/tools/gpupmu/feed/*.[ch])
helpers := $(filter-out %_test.c,$(wildcard *.c))

include $(kselftest)/lib.mk

$(TEST_GEN_PROGS): $(helpers)

# Changes with the flags or the list of helpers, which timestamps do not show.
$(OUTPUT)/.command: export command := $(LINK.c) $(helpers)
$(OUTPUT)/.command: FORCE
	@echo "$$command" | cmp -s - $@ || echo "$$command" >$@

# OUTPUT holds all that run.sh needs and no test that is gone, so that it can be
# copied to another machine.
linked := $(TEST_PROGS) $(TEST_FILES) settings ../scripts/count-ktap
stale := $(filter-out $(TEST_GEN_PROGS) $(addprefix $(OUTPUT)/,$(TEST_PROGS)), \
	$(wildcard $(OUTPUT)/*_test $(OUTPUT)/*_test.sh))
all: links
links:
	$(Q)find $(OUTPUT) -xtype l -delete
	$(Q)rm -f $(stale)
	$(Q)ln -sfr $(linked) $(OUTPUT)

# The kernel's runner looks for "settings" only inside a kernel tree.
run_tests: export kselftest_override_timeout := $(shell sed -n 's/^timeout=//p' settings)
run_tests: export PATH := $(top)/build/bin:$(PATH)

.PHONY: links FORCE
