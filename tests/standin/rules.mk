# Stand-ins for the Ascend libraries, built as the vendor builds them: optimised, stripped and
# without a build id. They ignore CFLAGS, since their shape is what is being imitated.
#
#   standin/hal/{plain,protected,950}/   the variants of libascend_hal.so; "protected" is older
#   standin/{8.1,8.5,9.2}/               a CANN release each, with a link to the plain HAL
#   standin/RELEASE/devlib/              link-time stubs with the same names
STANDIN := $(BUILD)/standin
STANDIN_LAYOUTS := 8.1 8.5 9.2
STANDIN_HEADERS := $(wildcard tests/standin/*/*.h) tests/standin/rules.mk

UNPROTECTED_x86_64 := -fcf-protection=none -fomit-frame-pointer
UNPROTECTED_aarch64 := -mbranch-protection=none
PROTECTED_x86_64 := -fcf-protection=full -fomit-frame-pointer
PROTECTED_aarch64 := -mbranch-protection=standard

TOOLKIT_FLAGS := $(UNPROTECTED_$(ARCH)) -fvisibility=hidden -Wl,-Bsymbolic \
	-Wl,--enable-new-dtags,-rpath,'$$ORIGIN'

# $(1): further flags. Libraries among the prerequisites become dependencies.
define link_standin
@mkdir -p $(@D)
$(call say,SO) $(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -fPIC -shared -s -pthread \
	-Wl,--build-id=none,--no-as-needed,-soname,$(@F) $(1) -o $@ $(filter %.c %.so,$^)
endef

HAL_SOURCES := $(addprefix tests/standin/hal/,alloc.c books.c heap.c physical.c shared.c) \
	$(STANDIN_HEADERS)

$(patsubst %,$(STANDIN)/hal/%/libascend_hal.so,plain 950): tests/standin/hal/newer.c

$(STANDIN)/hal/plain/libascend_hal.so: tests/standin/hal/entry_910.c $(HAL_SOURCES)
	$(call link_standin,$(UNPROTECTED_$(ARCH)))

$(STANDIN)/hal/protected/libascend_hal.so: tests/standin/hal/entry_910.c $(HAL_SOURCES)
	$(call link_standin,$(PROTECTED_$(ARCH)))

$(STANDIN)/hal/950/libascend_hal.so: tests/standin/hal/entry_950.c $(HAL_SOURCES)
	$(call link_standin,$(UNPROTECTED_$(ARCH)))

$(STANDIN_LAYOUTS:%=$(STANDIN)/%/libascend_hal.so): $(STANDIN)/hal/plain/libascend_hal.so
	@mkdir -p $(@D)
	$(call say,LN) ln -sf ../hal/plain/$(@F) $@

$(STANDIN)/%/libruntime_v100.so: tests/standin/rt/chip.c tests/standin/rt/chip_pool.c \
		$(STANDIN)/%/libascend_hal.so $(STANDIN_HEADERS)
	$(call link_standin,$(TOOLKIT_FLAGS) -O3 -DCANN_$(subst .,_,$*))

$(STANDIN)/%/libms_tools_ext.so: tests/standin/mstx/mstx.c $(STANDIN_HEADERS)
	$(call link_standin,$(UNPROTECTED_$(ARCH)) -fvisibility=hidden)

$(STANDIN)/%/devlib/libascend_hal.so: tests/standin/devlib.c $(STANDIN_HEADERS)
	$(call link_standin,-DSTUB_HAL)

$(STANDIN)/%/devlib/libascendcl.so: tests/standin/devlib.c $(STANDIN_HEADERS)
	$(call link_standin)

# The releases differ in which library holds the acl functions.
ACL_LIBRARIES := $(addprefix $(STANDIN)/,$(addsuffix /libruntime.so,$(STANDIN_LAYOUTS)) \
	$(addsuffix /libascendcl.so,$(STANDIN_LAYOUTS)) \
	$(foreach layout,8.5 9.2,$(layout)/libacl_rt.so $(layout)/libacl_rt_impl.so))

$(STANDIN)/8.1/libruntime.so: tests/standin/rt/runtime.c
$(STANDIN)/8.1/libascendcl.so: tests/standin/acl/impl.c $(STANDIN)/8.1/libruntime.so

$(STANDIN)/8.5/libruntime.so: tests/standin/rt/runtime.c
$(STANDIN)/8.5/libacl_rt_impl.so: tests/standin/acl/impl.c $(STANDIN)/8.5/libruntime.so
$(STANDIN)/8.5/libacl_rt.so: tests/standin/acl/forwarders.c $(STANDIN)/8.5/libacl_rt_impl.so
$(STANDIN)/8.5/libascendcl.so: tests/standin/acl/shell.c $(STANDIN)/8.5/libacl_rt.so

$(STANDIN)/9.2/libruntime.so: tests/standin/rt/runtime.c tests/standin/acl/impl.c
$(STANDIN)/9.2/libacl_rt_impl.so: tests/standin/acl/shell.c $(STANDIN)/9.2/libruntime.so
$(STANDIN)/9.2/libacl_rt.so: tests/standin/acl/forwarders.c $(STANDIN)/9.2/libacl_rt_impl.so
$(STANDIN)/9.2/libascendcl.so: tests/standin/acl/shell.c $(STANDIN)/9.2/libacl_rt.so

$(ACL_LIBRARIES): $(STANDIN_HEADERS)
	$(call link_standin,$(TOOLKIT_FLAGS) -DCANN_$(subst .,_,$(notdir $(@D))) -ldl)

STANDINS := $(ACL_LIBRARIES) $(patsubst %,$(STANDIN)/hal/%/libascend_hal.so,plain protected 950) \
	$(foreach layout,$(STANDIN_LAYOUTS),$(addprefix $(STANDIN)/$(layout)/,libascend_hal.so \
		libruntime_v100.so libms_tools_ext.so devlib/libascend_hal.so devlib/libascendcl.so))

.PHONY: standins
standins: $(STANDINS)

include $(wildcard tests/standin/*/rules.mk)
