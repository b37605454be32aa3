#include "base/error.h"
#include "elf_fixture.h"
#include "probe/plan.h"

#include <stdio.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Positions in struct pt_regs. */
enum {
    R8 = 9,
    RDI = 14,
    X0 = 0,
    X19 = 19
};

struct example {
    const char *title, *arch, *function;
    const char *failure; /* a part of the message, if no plan is expected */

    enum result_need result;
    bool return_probe_allowed, ends_in_busy_code;
    uint8_t argument; /* the one that is asked for */

    bool moves; /* to the label FUNCTION.entry */
    bool cheap;
    uint8_t argument_register;
    uint32_t frame_size;
    enum result_route route; /* exits are at the labels FUNCTION.exit0 and so on */
};

#define X86(text, name) .title = "x86-64: " text, .arch = "x86_64", .function = #name
#define ARM(text, name) .title = "arm64: " text, .arch = "aarch64", .function = #name
#define NEEDED .result = RESULT_NEEDED
#define WANTED .result = RESULT_WANTED
#define ALLOWED .return_probe_allowed = true
#define BUSY .ends_in_busy_code = true
#define STAYS(frame, holder) .frame_size = (frame), .argument_register = (holder)
#define MOVES(frame, holder) .moves = true, STAYS(frame, holder)
#define BY_EXITS .route = ROUTE_EXITS
#define BY_RETURN .route = ROUTE_RETURN_PROBE
#define CHEAP .cheap = true

static const struct example examples[] = {
    {X86("endbr64 is passed", guarded), MOVES(8, RDI), CHEAP},
    {X86("one trap serves both probes", guarded), NEEDED, ALLOWED, MOVES(8, RDI), BY_RETURN, CHEAP},
    {X86("exits replace a return probe", guarded), NEEDED, MOVES(8, RDI), BY_EXITS},
    {X86("a copied argument is followed", moved), MOVES(32, R8), CHEAP},
    {X86("a return probe precedes the frame", moved), NEEDED, ALLOWED, STAYS(8, RDI), BY_RETURN},
    {X86("half an argument is no copy", truncated), STAYS(8, RDI)},
    {X86("other registers may change", truncated), .argument = 4, MOVES(8, R8), CHEAP},
    {X86("a store to the heap is not passed", publishes), STAYS(8, RDI)},
    {X86("a loop is not entered", looping), STAYS(8, RDI)},
    {X86("nor a loop through a cold part", cold_loop), STAYS(8, RDI)},
    {X86("a long nop is avoided", padded), MOVES(8, RDI)},
    {X86("a lock prefix is refused", refused), .failure = "safe to probe"},
    {X86("a VEX prefix is refused", vector), .failure = "safe to probe"},
    {X86("a lone ret is an entry", empty), WANTED, STAYS(8, RDI)},
    {X86("but not an exit too", empty), NEEDED, .failure = "also its exit"},
    {X86("a table hides no exit", table), NEEDED, MOVES(8, RDI), BY_EXITS},
    {X86("a table without a frame can loop", leaf_table), WANTED, STAYS(8, RDI), BY_EXITS},
    {X86("or be a tail call", leaf_table), NEEDED, .failure = "through a pointer"},
    {X86("tail jumps are followed", forwarder), NEEDED, MOVES(8, RDI), BY_EXITS},
    {X86("but not out of the file", leaves), NEEDED, .failure = "out of its file"},
    {X86("some exits can do", leaves), WANTED, MOVES(8, RDI), BY_EXITS},
    {X86("or none", only_leaves), WANTED, STAYS(8, RDI), CHEAP},
    {X86("an epilogue shows a tail call", through_pointer), NEEDED, .failure = "through a pointer"},
    {X86("exits are limited", many_exits), NEEDED, .failure = "too many exits"},
    {X86("data is never probed", holds_data), WANTED, STAYS(8, RDI), CHEAP},
    {X86("six arguments are in registers", guarded), .argument = 6, .failure = "argument 7"},

    {ARM("exits come first", signing), NEEDED, ALLOWED, MOVES(32, X19), BY_EXITS, CHEAP},
    {ARM("each way to grow a frame counts", large_frame), MOVES(4128, X0), CHEAP},
    {ARM("a function may never return", large_frame), NEEDED, .failure = "never returns"},
    {ARM("an entry probe can follow paciasp", authenticated), MOVES(16, X0), CHEAP},
    {ARM("a return probe cannot", authenticated), NEEDED, ALLOWED, STAYS(0, X0), BY_RETURN},
    {ARM("retaa is no exit", authenticated), NEEDED, .failure = "cannot be probed"},
    {ARM("an entry is not put on an exit", leaf), NEEDED, .argument = 1, STAYS(0, 1), BY_EXITS},
    {ARM("a literal load is passed", literal), MOVES(0, X0)},
    {ARM("an exclusive load is refused", exclusive), .failure = "safe to probe"},
    {ARM("the link register stays intact", link_lost), STAYS(0, X0)},
    {ARM("a loop is not entered", looping), .argument = 2, STAYS(0, 2)},
    {ARM("the probe is where unwinding works", late_description), MOVES(16, X0), CHEAP},
    {ARM("tail jumps are followed", forwarder), NEEDED, MOVES(0, X0), BY_EXITS, CHEAP},
    {ARM("busy code is spared", forwarder), NEEDED, ALLOWED, BUSY, MOVES(0, X0), BY_RETURN, CHEAP},
    {ARM("unless nothing else will do", forwarder), NEEDED, BUSY, MOVES(0, X0), BY_EXITS, CHEAP},
    {ARM("but not out of the file", leaves), NEEDED, .failure = "out of its file"},
    {ARM("a return probe can follow bti", leaves), NEEDED, ALLOWED, MOVES(0, X0), BY_RETURN, CHEAP},
    {ARM("some exits can do", leaves), WANTED, MOVES(0, X0), BY_EXITS, CHEAP},
    {ARM("a table can lead anywhere in a frame", table), NEEDED, STAYS(0, X0), BY_EXITS},
    {ARM("an epilogue shows a tail call", through_pointer), NEEDED, .failure = "through a pointer"},
    {ARM("eight arguments are in registers", leaf), .argument = 8, .failure = "argument 9"},
};

static void check_exits(const char *labelled, const char *function, const struct probe_plan *plan)
{
    struct elf_label expected;
    char label[64];
    size_t count = 0;

    for (;; count++) {
        snprintf(label, sizeof(label), "%s.exit%zu", function, count);
        if (!elf_fixture_find_label(labelled, label, &expected))
            break;
        size_t matches = 0;
        for (size_t i = 0; i < plan->exit_count; i++)
            matches += plan->exit_offsets[i] == expected.offset;
        assert_int_equal(matches, 1);
    }
    assert_int_equal(plan->exit_count, count);
}

static void check_plan(const struct example *example, const char *labelled,
                       const struct probe_plan *plan)
{
    char entry[64];

    snprintf(entry, sizeof(entry), "%s%s", example->function, example->moves ? ".entry" : "");
    assert_int_equal(plan->entry_offset, elf_fixture_label(labelled, entry).offset);
    assert_int_equal(plan->frame_size, example->frame_size);
    assert_int_equal(plan->arg_registers[0], example->argument_register);
    assert_int_equal(plan->route, example->route);
    assert_int_equal(plan->cheap, example->cheap);
    if (example->route == ROUTE_RETURN_PROBE)
        assert_int_equal(plan->return_offset, plan->entry_offset);
    if (example->route == ROUTE_EXITS)
        check_exits(labelled, example->function, plan);
    else
        assert_int_equal(plan->exit_count, 0);
}

static void plans_in_the_stripped_file(void **state)
{
    const struct example *example = *state;
    const struct plan_request request = {1,
                                         {example->argument},
                                         example->result,
                                         example->return_probe_allowed,
                                         .ends_in_busy_code = example->ends_in_busy_code};
    char labelled[64], stripped[64];
    struct probe_plan plan;

    snprintf(labelled, sizeof(labelled), "code-%s.so", example->arch);
    snprintf(stripped, sizeof(stripped), "code-%s-stripped.so", example->arch);
    struct elf_fixture fixture = elf_fixture_open(stripped);
    struct elf_label start = elf_fixture_label(labelled, example->function);
    struct elf_function function = {example->function, start.address, start.size, true};
    int result = plan_probe(fixture.file, &function, &request, &plan);
    elf_fixture_close(&fixture);

    if (result && !(example->failure && strstr(error_message(), example->failure)))
        fail_msg("%s", error_message());
    assert_int_equal(result, example->failure ? -1 : 0);
    if (!result)
        check_plan(example, labelled, &plan);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(examples)];

    for (size_t i = 0; i < COUNT_OF(examples); i++)
        tests[i] = (struct CMUnitTest){.name = examples[i].title,
                                       .test_func = plans_in_the_stripped_file,
                                       .initial_state = (void *)&examples[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
