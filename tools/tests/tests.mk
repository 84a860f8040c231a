# SPDX-License-Identifier: GPL-2.0-only
#
# "make check": the tests that need no kernel. Included by the top Makefile.

# Asked for once, and only by a rule that needs it: the first time, it is a download.
harness = $(eval harness := $(shell tools/scripts/kernel-source)/tools/testing/selftests)$(harness)
# The harness is not written for -Wextra: -isystem keeps its warnings out.
test_flags = -isystem $(harness) -Itools/selftests/helpers -Itools/tests/helpers \
	-Wno-unused-parameter -Wno-missing-field-initializers

test_sources := $(wildcard tools/tests/*/*_test.c)
program_sources := $(wildcard tools/tests/programs/*.c) tools/selftests/programs/use_gpu.c
helper_sources := $(wildcard tools/tests/helpers/*.c tools/selftests/helpers/*.c)
fake_nvml_sources := $(wildcard tools/selftests/nvml/*.c) tools/selftests/work/work.c
fake_ascend_sources := $(wildcard tools/selftests/ascend/*.c) tools/selftests/work/work.c

object_of = $(patsubst %.c,build/obj/%.o,$1)
program_of = $(addprefix build/tests/,$(basename $(notdir $1)))

test_objs := $(call object_of,$(test_sources) $(program_sources) $(helper_sources))
fake_nvml_objs := $(call object_of,$(fake_nvml_sources))
fake_ascend_objs := $(call object_of,$(fake_ascend_sources))
$(test_objs): private object_flags = $(test_flags)
$(fake_nvml_objs) $(fake_ascend_objs): private object_flags := -fPIC -Wno-unused-parameter
$(fake_ascend_objs): private object_flags += -Wno-missing-prototypes
-include $(test_objs:.o=.d) $(fake_nvml_objs:.o=.d) $(fake_ascend_objs:.o=.d)

# NVIDIA's header, if there is one, for nvml_abi_test.
nvml_h = $(eval nvml_h := $(shell tools/scripts/nvml-header))$(nvml_h)
nvml_abi_obj := $(call object_of,$(filter %/nvml_abi_test.c,$(test_sources)))
$(nvml_abi_obj): private object_flags += $(if $(nvml_h),-DNVML_H='"$(nvml_h)"')
$(nvml_abi_obj): build/obj/nvml_h
build/obj/nvml_h: FORCE
	@mkdir -p $(@D)
	@echo '$(nvml_h)' | cmp -s - $@ || echo '$(nvml_h)' >$@

build/obj/product.a: $(lib_objs) $(filter-out %/main.o,$(cli_objs) $(export_objs))
build/obj/helpers.a: $(call object_of,$(helper_sources))

test_programs := $(call program_of,$(test_sources) $(program_sources))
$(foreach source,$(test_sources) $(program_sources), \
	$(eval $(call program_of,$(source)): $(call object_of,$(source))))
$(test_programs): build/obj/helpers.a build/obj/product.a
	$(msg) LD $@
	@mkdir -p $(@D)
	$(Q)$(cli_cc) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(cli_libs) $(LDLIBS)

# That test makes these calls of the library fail.
build/tests/recorder_test: private override LDFLAGS += \
	$(foreach call,add_selector start read stop,-Wl,--wrap=gpupmu_session_$(call))

build/tests/nvml/libnvidia-ml.so.1: $(fake_nvml_objs)
	$(msg) LD $@
	@mkdir -p $(@D)
	$(Q)$(cli_cc) $(LDFLAGS) -shared -o $@ $^ -lm

fake_ascend := $(addprefix build/tests/ascend/,libdcmi.so libascend_hal.so)
$(fake_ascend): $(fake_ascend_objs)
	$(msg) LD $@
	@mkdir -p $(@D)
	$(Q)$(cli_cc) $(LDFLAGS) -shared -Wl,-soname,$(@F) -o $@ $^

# With TESTS, only the C tests that it names.
tests: tools build/tests/nvml/libnvidia-ml.so.1 $(fake_ascend) \
	$(call program_of,$(program_sources)) \
	$(filter $(if $(TESTS),$(addprefix build/tests/,$(TESTS)),%),$(test_programs))

check:
	$(Q)tools/tests/run

.PHONY: check tests
