# The table in docs/diagnosis.md. The rules were tuned on seeds below 10,000.
.PHONY: verdict-table

verdict-table: $(BUILD)/unit/test_verdicts_generated
	@FIRST_SEED=1000001 WORKLOADS=2000 $<
