# BENCH_FLAGS='--rounds 20' shortens the run.
.PHONY: bench

$(BUILD)/bench/alloc_loop: tests/bench/alloc_loop.c $(BUILD)/standin/hal/plain/libascend_hal.so
	@mkdir -p $(@D)
	$(call say,CC) $(CC) -std=gnu11 $(WORKLOAD_FLAGS) -o $@ $^

$(BUILD)/bench/floor: tests/bench/floor.c
	@mkdir -p $(@D)
	$(call say,CC) $(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -o $@ $< -lbpf -ldl

bench: $(PROGRAM) standins $(BUILD)/bench/alloc_loop $(BUILD)/bench/floor \
		$(BUILD)/obj/tests/bench/floor.bpf.o
	@$(AS_ROOT) $(PYTHON) -B tests/bench/bench.py $(abspath $(BUILD)) $(BENCH_FLAGS)
