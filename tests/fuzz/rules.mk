# `make fuzz` runs each fuzzer in turn. `make test` replays what they once found.
FUZZERS ?= python unwind instructions options csv db snapshot bin summary capture
FUZZ_SECONDS ?= 300
FUZZ_CC ?= $(CLANG)
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_SEEDS := $(BUILD)/fuzz-seeds
FUZZ_CFLAGS = -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -fsanitize=fuzzer-no-link

# The whole program, with its main() out of the way.
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,\
	$(filter-out tests/fuzz/main_% user/cli/main.c,$(wildcard tests/fuzz/*.c user/cli/*.c))) \
	$(BUILD)/obj/tests/fuzz/commands.o

.PHONY: fuzz test-findings

$(BUILD)/obj/tests/fuzz/commands.o: $(BUILD)/obj/user/cli/main.o
	@mkdir -p $(@D)
	$(call say,COPY) llvm-objcopy --redefine-sym main=program_main $< $@

$(BUILD)/harness/fuzzer: private LDFLAGS += -fsanitize=fuzzer
$(BUILD)/harness/%: $(BUILD)/obj/tests/fuzz/main_%.o $(FUZZ_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--wrap=suppressions_read -o $@ $^ $(LIBS)

FUZZ_ELF_SEEDS = $(filter-out %.debug,$(FIXTURE_FILES)) $(BUILD)/standin/python/mstx.so \
	$(BUILD)/standin/hal/protected/libascend_hal.so $(BUILD)/standin/8.5/libacl_rt.so

$(FUZZ_SEEDS): $(wildcard tests/fuzz/*.py tests/fuzz/*.S) $(BUILD)/harness/captures | $(PROGRAM)
	@$(MAKE) --no-print-directory $(FUZZ_ELF_SEEDS)
	$(call say,SEEDS) rm -rf $@ && CLANG='$(CLANG)' $(PYTHON) -B tests/fuzz/seeds.py \
		$(abspath $(BUILD) $@ $(FUZZ_ELF_SEEDS)) || { rm -rf $@; exit 1; }

fuzz: $(FUZZ_SEEDS)
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZ_BUILD)/harness/fuzzer test-findings
	@tests/fuzz/run.sh $(abspath $(FUZZ_BUILD) $(FUZZ_SEEDS)) $(FUZZ_SECONDS) $(FUZZERS)

test-unit: test-findings
test-e2e: $(BUILD)/harness/captures

test-findings: $(BUILD)/harness/replay
	@$< $(abspath $(wildcard tests/fuzz/findings/*/*))
