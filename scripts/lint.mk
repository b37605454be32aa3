# Every linter, with warnings as errors. clang-tidy's verdict on a file is kept until it changes.
tracked = $(shell find bpf examples include scripts tests user vmlinux .ci -name node_modules -prune -o \
	-type f \( $(1) \) -print | sort)
C_FILES = $(call tracked,-name '*.[ch]' -o -name '*.cpp')
SHELL_FILES = $(call tracked,-name '*.sh' -o -name '*.bash' -o -path .ci/run)
PYTHON_FILES = $(call tracked,-name '*.py')
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c %.cpp,$(C_FILES)))
ALL_HEADERS := $(filter %.h,$(C_FILES))

TIDY_FLAGS = $(SOURCE_FLAGS) -DCANN_9_2
$(BUILD)/tidy/%.bpf.c.ok: TIDY_FLAGS = $(BPF_FLAGS)
$(BUILD)/tidy/%.cpp.ok: TIDY_FLAGS = -std=gnu++17

# Paths explored in each function. `make lint TIDY_NODES=225000` is clang's default, and far slower.
TIDY_NODES ?= 40000

$(BUILD)/tidy/%.ok: % $(ALL_HEADERS) .clang-tidy | $(SKELETON) $(VERSION_HEADER)
	@mkdir -p $(@D)
	$(call say,TIDY) clang-tidy --quiet $< -- $(TIDY_FLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) > $@.log 2>&1 && touch $@ || \
		{ cat $@.log; exit 1; }

.PHONY: lint format

lint: $(TIDY_STAMPS)
	@clang-format --dry-run --Werror $(C_FILES)
	@scripts/check-layers.py
	@shellcheck $(SHELL_FILES)
	@black --quiet --check --diff --line-length 100 $(PYTHON_FILES)
	@flake8 --max-line-length 100 --extend-ignore E203 $(PYTHON_FILES)
	@echo "lint: clean"

format:
	@clang-format -i $(C_FILES)
	@black --quiet --line-length 100 $(PYTHON_FILES)
