/* The views of levels, libraries, ranges, blocks, stacks and maps, and the findings on host memory.
 */
#include "base/error.h"
#include "output/view.h"
#include "sample_capture.h"

#define SECOND NS_PER_SECOND

static char output[1 << 16], notes[1 << 12];

static int try_view(const struct summary *summary, const char *name, enum notation notation,
                    const struct view_options *options)
{
    struct view_request request = {fmemopen(output, sizeof(output), "w"),
                                   fmemopen(notes, sizeof(notes), "w"), summary,
                                   options ?: &(struct view_options){0}, notation};

    *output = *notes = '\0';
    int status = view_by_name(name)->write(&request);
    fclose(request.out);
    fclose(request.notes);
    return status;
}

static const char *csv_of(const struct summary *summary, const char *name,
                          const struct view_options *options)
{
    assert_int_equal(try_view(summary, name, AS_CSV, options), 0);
    return output;
}

/* Records that follow come from this time on. */
static void at(struct sample *sample, uint64_t seconds)
{
    sample->time = seconds * SECOND;
}

static void take(struct sample *sample, uint64_t address, uint64_t size, uint32_t stack)
{
    sample_push(sample, (struct record){RECORD_ALLOC,
                                        .memory = {LAYER_HEAP, DEVICE_HOST, address, size, stack}});
}

static void give_back(struct sample *sample, uint64_t address)
{
    sample_push(sample, (struct record){RECORD_FREE, .memory = {LAYER_HEAP, .address = address}});
}

static void push_marker(struct sample *sample)
{
    uint32_t process = sample->process;

    sample->process = 0;
    sample_push(sample, (struct record){RECORD_MARKER});
    sample->process = process;
}

/* One library calls malloc, and the other operator new. */
static void run_two_libraries(struct sample *sample)
{
    uint32_t libc = sample_module(sample, "/lib/libc.so.6");
    uint32_t in_malloc = sample_frame(sample, libc, 0x10, "malloc", NULL, 0);
    uint32_t in_new = sample_frame(sample, sample_module(sample, "/lib/libstdc++.so.6"), 0x20,
                                   "operator new(unsigned long)", NULL, 0);
    uint32_t in_a = sample_frame(sample, sample_module(sample, "/a.so"), 0x30, "fa", "a.c", 3);
    uint32_t in_b = sample_frame(sample, sample_module(sample, "/b.so"), 0x40, "fb", "b.cc", 4);
    uint32_t a = sample_stack(sample, false, (uint32_t[]){in_malloc, in_a, 0});
    uint32_t b = sample_stack(sample, false, (uint32_t[]){in_malloc, in_new, in_b, in_a, 0});

    sample_process(sample, 7, -1, "job");
    at(sample, 1);
    take(sample, 0x1000, 100, a);
    take(sample, 0x2000, 30, b);
    at(sample, 2);
    push_marker(sample);
    take(sample, 0x3000, 5000, a);
    give_back(sample, 0x3000);
    give_back(sample, 0x1000);
    take(sample, 0x4000, 200, a);
    at(sample, 3);
    sample_push(sample, (struct record){RECORD_MARK, .mark = {"epoch"}});
    take(sample, 0x5000, 60, b);
    give_back(sample, 0x4000);
    at(sample, 4);
}

static void each_library_gets_its_own_bytes(void **state)
{
    run_two_libraries(*state);
    sample_end(*state);
    assert_string_equal(csv_of(sample_summary(*state, NULL), "libraries", NULL),
                        "pid,layer,device,allocations,freed,persistent,total_bytes,"
                        "persistent_bytes,library\n"
                        "7,\"heap\",host,2,0,2,90,90,\"/b.so\"\n"
                        "7,\"heap\",host,3,3,0,5300,0,\"/a.so\"\n"
                        "7,\"heap\",host,5,3,2,5390,90,\"Total\"\n");
}

static void a_range_counts_only_the_frees_of_its_own_blocks(void **state)
{
    run_two_libraries(*state);
    sample_end(*state);
    const char *text = csv_of(sample_summary(*state, NULL), "ranges", NULL);
    assert_contains(text, "\n0,0,2000000000,,7,\"heap\",host,2,0,2,130,130,\"Total\"\n");
    assert_contains(
        text, "\n1,2000000000,3000000000,\"SIGUSR1\",7,\"heap\",host,2,1,1,5200,200,\"/a.so\"\n");
    assert_contains(text, ",\"epoch\",7,\"heap\",host,1,0,1,60,60,\"/b.so\"\n");
}

static void markers_that_are_given_replace_the_captures_own(void **state)
{
    uint64_t times[] = {3 * SECOND, SECOND / 2, 3 * SECOND, 99 * SECOND};
    struct view_options options = {.markers.times = {times, COUNT_OF(times)}};

    run_two_libraries(*state);
    sample_end(*state);
    const char *text = csv_of(sample_summary(*state, NULL), "ranges", &options);
    assert_contains(text,
                    "\n1,500000000,3000000000,\"given\",7,\"heap\",host,4,2,2,5330,230,\"Total\"");
    assert_contains(text, "\n2,3000000000,");
    assert_lacks(text, "\n3,");
    assert_lacks(text, "SIGUSR1");
}

static struct filter between(uint64_t from_seconds, uint64_t to_seconds)
{
    return (struct filter){.from = {"from", from_seconds * SECOND},
                           .to = {"to", to_seconds * SECOND}};
}

static void levels_in_a_range_include_older_blocks(void **state)
{
    struct filter filter = between(2, 3);

    run_two_libraries(*state);
    sample_end(*state);
    const char *text = csv_of(sample_summary(*state, &filter), "details", NULL);
    assert_contains(text, "\"book\",7,\"heap\",host,\"live\",90,130,230,100,30,5130,\n");
    assert_contains(text, "\"live\",90,30,30,0,30,30,\"/b.so\"\n");
    assert_contains(text, "\"all\",,,,\"heap\",90,130,230,100,30,5130,\n");
}

static void sample_rss(struct sample *sample, uint32_t process, uint64_t rss, uint64_t pss)
{
    sample->process = process;
    sample_push(sample,
                (struct record){RECORD_PROCESS_SAMPLE, .process_sample = {2 * rss, rss, pss}});
}

static void processes_are_added_up_round_by_round(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 7, -1, "one");
    sample_process(sample, 8, -1, "two");
    sample_rss(sample, 1, 100, 50);
    sample_rss(sample, 2, 900, 400);
    sample_rss(sample, 1, 800, 0);
    sample_rss(sample, 2, 300, 200);
    sample_end(sample);
    const char *text = csv_of(sample_summary(sample, NULL), "details", NULL);
    assert_contains(text, "\"all\",,,,\"rss\",1100,1000,1100,100,1000,1100,\n");
    assert_contains(text, "\"all\",,,,\"pss\",250,450,250,-200,250,450,\n");
    assert_contains(text, "\"process\",7,,,\"pss\",50,50,50,0,50,50,\n");
}

static void persistent_blocks_are_those_live_at_the_ranges_end(void **state)
{
    struct filter filter = between(2, 3);

    run_two_libraries(*state);
    const char *text = csv_of(sample_summary(*state, &filter), "persistent", NULL);
    assert_contains(text, ",7,7,\"heap\",host,0x4000,200,,\"malloc\",\"/a.so\",");
    assert_lacks(text, "0x2000");
    assert_lacks(text, "0x5000");
    assert_contains(notes, "still being recorded");
}

static void leaks_need_a_scan_and_list_only_what_it_lost(void **state)
{
    struct sample *sample = *state;

    run_two_libraries(sample);
    assert_int_equal(try_view(sample_summary(sample, NULL), "leaks", AS_TEXT, NULL), -1);
    assert_contains(error_message(), "--reachability");
    sample_push(sample, (struct record){RECORD_SCAN});
    sample_push(sample, (struct record){RECORD_UNREACHABLE, .unreachable = {0x5000}});
    sample_end(sample);
    const struct summary *summary = sample_summary(sample, NULL);
    assert_contains(csv_of(summary, "persistent", NULL), "0x2000,30,\"no\"");
    assert_contains(csv_of(summary, "leaks", NULL), "0x5000,60,\"yes\"");
    assert_lacks(output, "0x2000");
}

static void a_stack_is_found_by_block_address_or_site(void **state)
{
    static const char frame[] = "\n2,0x40,\"fb\",\"/b.so\",\"b.cc\",4\n";
    char id[20];

    run_two_libraries(*state);
    const struct summary *summary = sample_summary(*state, NULL);
    assert_contains(csv_of(summary, "stack", &(struct view_options){.stack.block = 2}), frame);
    assert_contains(csv_of(summary, "stack", &(struct view_options){.stack = {NULL, 0x5000, true}}),
                    frame);
    snprintf(id, sizeof(id), "%08X", (unsigned)(summary->sites.items->id >> 32));
    assert_contains(csv_of(summary, "stack", &(struct view_options){.stack.site = id}), frame);
    assert_int_equal(try_view(summary, "stack", AS_TEXT, &(struct view_options){.stack.block = 9}),
                     -1);
    assert_contains(error_message(), "no such block");
}

static void the_latest_map_is_shown(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 7, -1, "job");
    sample_push(sample,
                (struct record){RECORD_REGION, .region = {true, 0x1000, 0x2000, "r-xp", "/old"}});
    sample_push(sample,
                (struct record){RECORD_REGION, .region = {true, 0x1000, 0x3000, "r-xp", "=new"}});
    sample_push(sample, (struct record){RECORD_REGION, .region = {false, 0x3000, 0x4000, "rw-p"}});
    assert_string_equal(csv_of(sample_summary(sample, NULL), "maps", NULL),
                        "pid,permissions,size,low,high,name\n"
                        "7,\"r-xp\",8192,0x1000,0x3000,\"'=new\"\n"
                        "7,\"rw-p\",4096,0x3000,0x4000,\n");
}

static const struct finding *finding_of(const struct summary *summary, enum finding_kind kind)
{
    array_for_each (finding, &summary->findings)
        if (finding->kind == kind)
            return finding;
    return NULL;
}

/* A hundred seconds, with a step and a sample in each. */
static const struct summary *run_with_rss(struct sample *sample, uint64_t (*rss_at)(uint64_t),
                                          bool device_leaks)
{
    sample_process(sample, 7, -1, "job");
    for (uint64_t second = 1; second <= 100; second++) {
        at(sample, second);
        sample_range_start(sample, "step start");
        sample_alloc(sample, 0, second * MIB, MIB, 0);
        if (!device_leaks)
            sample_free(sample, second * MIB);
        sample_range_end(sample);
        sample_rss(sample, 1, rss_at(second), 0);
    }
    sample_end(sample);
    return sample_summary(sample, NULL);
}

static uint64_t climbing(uint64_t second)
{
    return (500 + second + second % 2 * 40) * MIB;
}

static uint64_t levelling_off(uint64_t second)
{
    return (500 + 10 * MIN(second, 50)) * MIB + second * 4096;
}

static void rss_that_climbs_beside_a_level_device_is_a_finding(void **state)
{
    const struct finding *finding =
        finding_of(run_with_rss(*state, climbing, false), FINDING_HOST_GROWTH);

    assert_non_null(finding);
    assert_contains(finding->text, "about 3.");
    assert_contains(finding->text, "GiB an hour");
    assert_contains(finding->advice, "--host-heap");
}

static void rss_that_levels_off_is_none(void **state)
{
    assert_null(finding_of(run_with_rss(*state, levelling_off, false), FINDING_HOST_GROWTH));
}

static void rss_is_not_blamed_while_the_device_leaks(void **state)
{
    assert_null(finding_of(run_with_rss(*state, climbing, true), FINDING_HOST_GROWTH));
}

static void a_kill_for_want_of_host_memory_is_a_finding(void **state)
{
    struct sample *sample = *state;

    sample_process(sample, 7, -1, "job");
    sample_push(sample, (struct record){RECORD_PROCESS_SAMPLE,
                                        .process_sample = {MIB, MIB, MIB, 63 * MIB, 64 * MIB}});
    sample_push(sample, (struct record){RECORD_OOM_KILL});
    const struct finding *finding = finding_of(sample_summary(sample, NULL), FINDING_HOST_OOM_KILL);
    assert_non_null(finding);
    assert_contains(*array_last(&finding->evidence), "63.0 MiB of a limit of 64.0 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(each_library_gets_its_own_bytes),
        sample_test(a_range_counts_only_the_frees_of_its_own_blocks),
        sample_test(markers_that_are_given_replace_the_captures_own),
        sample_test(levels_in_a_range_include_older_blocks),
        sample_test(processes_are_added_up_round_by_round),
        sample_test(persistent_blocks_are_those_live_at_the_ranges_end),
        sample_test(leaks_need_a_scan_and_list_only_what_it_lost),
        sample_test(a_stack_is_found_by_block_address_or_site),
        sample_test(the_latest_map_is_shown),
        sample_test(rss_that_climbs_beside_a_level_device_is_a_finding),
        sample_test(rss_that_levels_off_is_none),
        sample_test(rss_is_not_blamed_while_the_device_leaks),
        sample_test(a_kill_for_want_of_host_memory_is_a_finding),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
