# BENCH_FLAGS='--rounds 20' shortens the run, and '--only torch' chooses a row.
.PHONY: bench bench-attach

$(BUILD)/bench/alloc_loop $(BUILD)/bench/rank_loop: $(BUILD)/bench/%: tests/bench/%.c \
		$(BUILD)/standin/hal/plain/libascend_hal.so
	@mkdir -p $(@D)
	$(call say,CC) $(CC) -std=gnu11 $(WORKLOAD_FLAGS) -o $@ $^

$(BUILD)/bench/heap_loop: tests/bench/alloc_loop.c
	@mkdir -p $(@D)
	$(call say,CC) $(CC) -std=gnu11 $(WORKLOAD_FLAGS) -DON_HEAP -o $@ $<

$(BUILD)/bench/floor: tests/bench/floor.c
	@mkdir -p $(@D)
	$(call say,CC) $(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -o $@ $< -lbpf -ldl

$(BUILD)/bench/make_training: $(BUILD)/obj/tests/bench/make_training.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

bench: $(PROGRAM) $(addprefix $(BUILD)/bench/,alloc_loop rank_loop heap_loop floor make_training) \
		$(BUILD)/standin/hal/protected/libascend_hal.so $(BUILD)/obj/tests/bench/floor.bpf.o
	@$(AS_ROOT) env MSLEAKS_CACHE="$${MSLEAKS_CACHE:-$${XDG_CACHE_HOME:-$$HOME/.cache}/msleaks-bpf}" \
		$(PYTHON) -B tests/bench/bench.py $(abspath $(BUILD)) $(BENCH_FLAGS)

bench-attach: $(PROGRAM) workloads
	@$(AS_ROOT) env MSLEAKS_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e \
		$(PYTHON) -B tests/bench/attach_delay.py $(BENCH_FLAGS)
