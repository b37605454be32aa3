# `make` builds build/msleaks-bpf. V=1 shows the commands. README.md lists the other targets.
ifneq ($(filter deps,$(MAKECMDGOALS)),)

# The rules ask the compiler questions as they are read, so other goals get a make of their own.
LATER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: $(MAKECMDGOALS)
deps:
	@scripts/install-deps.sh $(LATER_GOALS)
	@$(if $(LATER_GOALS),$(MAKE) --no-print-directory -j$(shell nproc) $(LATER_GOALS))
$(LATER_GOALS): deps
	@:

else

VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool || echo bpftool)
CFLAGS ?= -O2 -g
# Another compiler's new warnings should not stop a user's build. CI sets -Werror.
WERROR ?= $(if $(CI),-Werror)
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wno-missing-field-initializers $(WERROR)
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Iuser -Iinclude -isystem $(BUILD)/generated
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Wall $(WERROR) -Iinclude -Ivmlinux/$(ARCH) \
	-fdebug-prefix-map=$(CURDIR)=. -idirafter /usr/include/$(shell cc -print-multiarch)
LIBS := -lbpf -ldw -lelf -lcapstone -lcjson -lcsv -lsqlite3 -lzstd -lxxhash -lunistring \
	-liberty -lz -lm -pthread

ifeq ($(V),1)
say :=
else
say = @printf '  %-6s %s\n' $(1) $@;
endif

PROGRAM := $(BUILD)/msleaks-bpf
SOURCES := $(wildcard user/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
LIBRARY := $(BUILD)/libmsleaks-internal.a
SKELETON := $(BUILD)/generated/tracer.skel.h $(BUILD)/generated/perf_tracer.skel.h
VERSION_HEADER := $(BUILD)/generated/version.h

.DELETE_ON_ERROR:
.PRECIOUS: $(BUILD)/obj/%.o $(BUILD)/obj/%.bpf.o
.PHONY: all demo test install clean FORCE

all: $(PROGRAM)

$(PROGRAM): $(OBJECTS)
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(LIBRARY): $(filter-out $(BUILD)/obj/user/cli/%,$(OBJECTS))
	$(call say,AR) rm -f $@ && $(AR) qcs $@ $^

# One set of objects serves both the program and libmsleaks.
$(BUILD)/obj/%.o: %.c Makefile | $(SKELETON) $(VERSION_HEADER)
	@mkdir -p $(@D)
	$(call say,CC) $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) \
		-fPIC -fvisibility=hidden -MD -MP -c -o $@ $<

$(BUILD)/obj/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(call say,BPF) $(CLANG) $(BPF_FLAGS) -MD -MP -c -o $@ $<

# Linux 4.19 has no 32-bit jumps.
OLD_BPF_FLAGS := -mcpu=v2
$(BUILD)/obj/bpf/perf/%.bpf.o: BPF_FLAGS += $(OLD_BPF_FLAGS)

# Linking drops the DWARF, which would otherwise be embedded in the program.
$(BUILD)/generated/tracer.skel.h: $(BUILD)/obj/bpf/tracer.bpf.o
$(BUILD)/generated/perf_tracer.skel.h: $(BUILD)/obj/bpf/perf/tracer.bpf.o
$(SKELETON):
	@mkdir -p $(@D)
	$(call say,SKEL) $(BPFTOOL) gen object $(<:.o=.linked.o) $< && \
		{ echo '// NOLINTBEGIN' && $(BPFTOOL) gen skeleton $(<:.o=.linked.o) name $(@F:.skel.h=_bpf) && \
		echo '// NOLINTEND'; } > $@

$(VERSION_HEADER): FORCE
	@mkdir -p $(@D)
	@printf '#define VERSION "%s"\n#define COMMIT "%s"\n' $(VERSION) \
		"$$(git rev-parse --short=12 HEAD 2>/dev/null || echo unknown)" > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

demo: $(PROGRAM) $(BUILD)/workloads/train
	@scripts/demo.sh $(BUILD)

# One after another: the end-to-end tests should have the machine to themselves.
test:
	@$(MAKE) --no-print-directory test-unit
	@$(MAKE) --no-print-directory test-sanitized
	@$(MAKE) --no-print-directory test-old-kernel
	@$(MAKE) --no-print-directory test-e2e

install: $(PROGRAM)
	install -D -m 0755 $(PROGRAM) "$(DESTDIR)$(PREFIX)/bin/msleaks-bpf"
	install -D -m 0644 docs/msleaks-bpf.1 "$(DESTDIR)$(PREFIX)/share/man/man1/msleaks-bpf.1"
	install -D -m 0644 scripts/completion.bash \
		"$(DESTDIR)$(PREFIX)/share/bash-completion/completions/msleaks-bpf"

clean:
	rm -rf $(BUILD)

include $(wildcard scripts/*.mk tests/*/rules.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

endif
