/* Findings that go beyond a verdict: when the device fills, lost blocks and odd ranks. */
#include "capture/facts.h"
#include "judged_job.h"

#include <stdio.h>

static void the_drivers_figures_say_when_the_device_fills(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 10, -1, "job");
    uint32_t leaking = stack_at(sample, 1);
    for (int step = 1; step <= 20; step++) {
        next_step(sample);
        allocate(sample, 10 * MIB, leaking);
        if (step == 10)
            sample_push(sample, (struct record){RECORD_DEVICE_MEMORY,
                                                .device_memory = {0, 64 * GIB, 1100 * MIB}});
    }
    assert_evidence(sample_summary(sample, NULL)->findings.items, "about 100 more steps (1 min ");
}

static void a_scan_makes_a_finding_of_lost_blocks(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 10, -1, "job");
    uint32_t stack = stack_at(sample, 7);
    for (uint64_t address = 1; address <= 3; address++)
        sample_push(sample, (struct record){RECORD_ALLOC, .memory = {LAYER_HEAP, DEVICE_HOST,
                                                                     address * MIB, KIB, stack}});
    sample_push(sample, (struct record){RECORD_SCAN});
    for (uint64_t address = 1; address <= 2; address++)
        sample_push(sample, (struct record){RECORD_UNREACHABLE, .unreachable = {address * MIB}});
    const struct summary *summary = sample_summary(sample, NULL);
    assert_int_equal(summary->findings.items[0].kind, FINDING_UNREACHABLE);
    assert_contains(summary->findings.items[0].text, "work job.c:7 leaves 2.0 KiB in 2 blocks");
}

static void one_rank_of_512_is_singled_out_with_its_site_and_host(void **state)
{
    struct sample *sample = *state;
    uint32_t shard = stack_at(sample, 1), gathered = stack_at(sample, 2), all = stack_at(sample, 3);

    for (int32_t rank = 0; rank < 512; rank++) {
        char host[16];

        snprintf(host, sizeof(host), "node%d", rank / 8);
        sample_process(sample, 100 + (uint32_t)rank % 8, rank, "train");
        state_fact(sample, FACT_HOST, host);
        allocate(sample, GIB + (uint64_t)rank * KIB, shard);
        for (int step = 0; step < 6; step++) {
            next_step(sample);
            allocate(sample, KIB, all);
            sample_free(sample, allocate(sample, rank == 300 ? GIB : MIB, gathered));
        }
    }
    const struct summary *summary = sample_summary(sample, NULL);
    const struct finding *findings = summary->findings.items;
    assert_int_equal(summary->findings.count, 2);
    assert_string_equal(findings[0].text, "work job.c:3 keeps 1.0 KiB each step");
    assert_evidence(&findings[0], "512 processes");
    assert_contains(findings[1].text, "rank 300 peaks 1023.0 MiB above the median of 512 ranks");
    assert_int_equal(findings[1].sites.items[0]->stack, gathered);
    assert_evidence(&findings[1], "node37");
}

static void pipeline_stages_are_not_odd_but_a_lone_leak_is(void **state)
{
    struct sample *sample = *state;
    uint32_t stage = stack_at(sample, 1), log = stack_at(sample, 2);

    for (int32_t rank = 0; rank < 8; rank++) {
        sample_process(sample, 100 + (uint32_t)rank, rank, "train");
        allocate(sample, (uint64_t)(8 - rank / 2) * 256 * MIB, stage);
        for (int step = 0; step < 10; step++) {
            next_step(sample);
            if (rank == 5)
                allocate(sample, KIB, log);
        }
    }
    const struct summary *summary = sample_summary(sample, NULL);
    assert_int_equal(summary->findings.count, 2);
    assert_string_equal(summary->findings.items[1].text,
                        "rank 5 leaks at work job.c:2, where 7 of 8 ranks do not");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(the_drivers_figures_say_when_the_device_fills),
        sample_test(a_scan_makes_a_finding_of_lost_blocks),
        sample_test(one_rank_of_512_is_singled_out_with_its_site_and_host),
        sample_test(pipeline_stages_are_not_odd_but_a_lone_leak_is),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
