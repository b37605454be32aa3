# `make` builds build/msleaks-bpf. V=1 shows the commands. See README.md for the other targets.
VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool || echo bpftool)
CFLAGS ?= -O2 -g
WERROR ?= -Werror

ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wno-missing-field-initializers $(WERROR)
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Iuser -Iinclude -isystem $(BUILD)/generated
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Wall $(WERROR) -Iinclude -Ivmlinux/$(ARCH) \
	-idirafter /usr/include/$(shell cc -print-multiarch 2>/dev/null)
LIBS := -lbpf -ldw -lelf -lcapstone -lcjson -lzstd -lxxhash -lunistring -liberty -lm -pthread

ifeq ($(V),1)
say :=
else
say = @printf '  %-6s %s\n' $(1) $@;
endif

PROGRAM := $(BUILD)/msleaks-bpf
SOURCES := $(wildcard user/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
LIBRARY := $(BUILD)/libmsleaks-internal.a
SKELETON := $(BUILD)/generated/tracer.skel.h
VERSION_HEADER := $(BUILD)/generated/version.h

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all deps demo install clean FORCE

all: $(PROGRAM)

$(PROGRAM): $(filter $(BUILD)/obj/user/cli/%,$(OBJECTS)) $(LIBRARY)
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(LIBRARY): $(filter-out $(BUILD)/obj/user/cli/%,$(OBJECTS))
	$(call say,AR) rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/obj/%.o: %.c | $(SKELETON) $(VERSION_HEADER)
	@mkdir -p $(@D)
	$(call say,CC) $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/obj/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(call say,BPF) $(CLANG) $(BPF_FLAGS) -MD -MP -c -o $@ $<

# Linking drops the DWARF, which would otherwise be embedded in the program.
$(SKELETON): $(BUILD)/obj/bpf/tracer.bpf.o
	@mkdir -p $(@D)
	$(call say,SKEL) $(BPFTOOL) gen object $(<:.o=.linked.o) $< && \
		$(BPFTOOL) gen skeleton $(<:.o=.linked.o) name tracer_bpf > $@

$(VERSION_HEADER): FORCE
	@mkdir -p $(@D)
	@printf '#define VERSION "%s"\n#define COMMIT "%s"\n' $(VERSION) \
		"$$(git rev-parse --short=12 HEAD 2>/dev/null || echo unknown)" > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

deps:
	@scripts/install-deps.sh

install: $(PROGRAM)
	install -D -m 0755 $(PROGRAM) $(DESTDIR)$(PREFIX)/bin/msleaks-bpf

clean:
	rm -rf $(BUILD)

# Packages must be there before anything else starts, also under -j.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

include $(wildcard tests/*/rules.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
