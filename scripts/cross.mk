# Static builds for each architecture, against a Debian sysroot: the release, and what the
# emulated kernels test.
ARCHES := x86_64 aarch64
DEBIAN_ARCH_x86_64 := amd64
DEBIAN_ARCH_aarch64 := arm64

# $(1): the architecture. $(2): goals. The cross compiler would otherwise mix in the host's files.
# C++ only builds workloads, and its headers must come before any libc's.
cross_make = S=$$(scripts/sysroot.sh $(DEBIAN_ARCH_$(1))) && T=$(1)-linux-gnu && \
	F="--sysroot=$$S -B$$S/usr/lib/$$T -L$$S/usr/lib/$$T -ffile-prefix-map=$(CURDIR)=. \
	-ffile-prefix-map=$$S=" && I="-isystem $$S/usr/include/$$T -isystem $$S/usr/include" && \
	$(MAKE) --no-print-directory BUILD=$(BUILD)/$(1) CC="$$T-gcc $$F $$I" CXX="$$T-g++ $$F" \
	AR=$$T-ar STATIC=1 $(2)

ifeq ($(STATIC),1)
$(PROGRAM): private LDFLAGS += -static -s
$(PROGRAM): private LIBS += -llzma -lbz2
# The tarball has what the library links beside it. Unlike RUNPATH, RPATH also finds what those need.
$(BUILD)/libmsleaks.so.%: private LDFLAGS += -s -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/msleaks'
endif

.PHONY: dist test-release

$(BUILD)/dist/msleaks-bpf-$(VERSION)-linux-%.tar.gz: FORCE
	+@$(call cross_make,$*,WITH_LIBRARY=1 all)
	$(call say,DIST) scripts/package.sh $@ $(BUILD)/$* $* "$$(scripts/sysroot.sh $(DEBIAN_ARCH_$*))" \
		'$(LIBS) -llzma -lbz2'

dist: $(ARCHES:%=$(BUILD)/dist/msleaks-bpf-$(VERSION)-linux-%.tar.gz)
	@cd $(BUILD)/dist && sha256sum $(^F) > SHA256SUMS && cat SHA256SUMS

test-release: dist $(BUILD)/workloads/train
	+@scripts/check-release.sh $(BUILD)
