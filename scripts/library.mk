# libmsleaks, the activity API. It is linked from the program's own objects.
LIBDIR ?= $(PREFIX)/lib
SONAME := libmsleaks.so.1
SHARED_LIBRARY := $(BUILD)/$(SONAME)
EXPORTS := user/activity/libmsleaks.map

# Static, sanitized and cross builds are of the program alone, unless this is set to 1.
WITH_LIBRARY ?= $(if $(STATIC)$(filter -static% -fsanitize=%,$(CFLAGS) $(LDFLAGS)),,\
	$(if $(filter $(ARCH),$(shell uname -m)),1))

.PHONY: install-library staged-install bench-activity

$(SHARED_LIBRARY): $(filter $(BUILD)/obj/user/activity/%,$(OBJECTS)) $(LIBRARY) $(EXPORTS)
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter-out $(EXPORTS),$^) \
		-Wl,-soname,$(SONAME),--version-script=$(EXPORTS),--no-undefined,--gc-sections \
		-Wl,--as-needed $(LIBS)

install-library: $(SHARED_LIBRARY)
	install -D -m 0644 include/msleaks/activity.h "$(DESTDIR)$(PREFIX)/include/msleaks/activity.h"
	install -D -m 0755 $< "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libmsleaks.so"
	printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR:$(PREFIX)/%=$${prefix}/%)' \
		'includedir=$${prefix}/include' '' 'Name: msleaks' \
		'Description: The activity of Ascend NPU jobs, live or from a capture' \
		'Version: $(VERSION)' 'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -lmsleaks' | \
		install -D -m 0644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/msleaks.pc"

# What the tests build against.
staged-install: $(PROGRAM) $(SHARED_LIBRARY)
	@rm -rf $(BUILD)/staged
	@$(MAKE) --silent install DESTDIR=$(abspath $(BUILD))/staged PREFIX=/opt/msleaks \
		LIBDIR=/opt/msleaks/lib

$(BUILD)/bench/consumer: tests/fixtures/activity/consumer.c $(SHARED_LIBRARY)
	@mkdir -p $(@D)
	$(call say,CC) $(CC) -Iinclude $(WARNINGS) $(CFLAGS) -pthread -o $@ $^

bench-activity: $(BUILD)/bench/consumer $(BUILD)/bench/alloc_loop
	@$(AS_ROOT) $(PYTHON) -B tests/bench/activity.py $(abspath $(BUILD)) $(BENCH_FLAGS)

ifeq ($(strip $(WITH_LIBRARY)),1)
all: $(SHARED_LIBRARY)
install: install-library
test-e2e: staged-install
endif
