# Made-up captures of many hosts, and how the cost of reading them grows.
MAKE_CAPTURES := $(BUILD)/fleet/make_captures

.PHONY: merge-scaling

$(MAKE_CAPTURES): $(BUILD)/obj/tests/fleet/make_captures.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

test-e2e: $(MAKE_CAPTURES)

merge-scaling: $(PROGRAM) $(MAKE_CAPTURES)
	@python3 tests/fleet/scaling.py $^ $(HOSTS)
