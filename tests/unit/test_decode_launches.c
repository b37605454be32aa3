/* What the stand-ins never do: odd binaries, a full ring, and functions whose exits are unknown. */
#include "calls/frameworks.h"
#include "calls/launches.h"
#include "record/kernel_names.h"

#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define THREAD 7
#define BINARY 0x5000
#define DEVICE UINT64_C(0x100000000000)

static struct {
    struct journal journal;
    struct start_record settings;
    struct decoder decoder;
    struct live_process *process;
    uint16_t peeked;
    char log[1024]; /* a word for each record since it was last checked */
} lab;

static int log_record(void *context, const struct record *record)
{
    static const char *const words[] = {
        [RECORD_ALLOC] = "alloc",          [RECORD_FREE] = "free",
        [RECORD_OPERATOR_START] = "start", [RECORD_OPERATOR_END] = "end",
        [RECORD_NOTICE] = "notice",        [RECORD_ACCESS] = "access",
    };
    const char *word = record->kind < COUNT_OF(words) ? words[record->kind] : NULL;
    size_t used = strlen(lab.log);

    (void)context;
    if (record->kind == RECORD_LAUNCH)
        word = record->launch.name ?: "unnamed";
    if (word)
        snprintf(lab.log + used, sizeof(lab.log) - used, "%s%s", used ? " " : "", word);
    return 0;
}

static void assert_logged(const char *expected)
{
    assert_string_equal(lab.log, expected);
    lab.log[0] = '\0';
}

static int set_up(void **state)
{
    (void)state;
    memset(&lab, 0, sizeof(lab));
    lab.journal = (struct journal){{log_record}, .names = MAP_OF(uint32_t)};
    lab.decoder = (struct decoder){&lab.journal, .settings = &lab.settings};
    lab.process = live_process_new(THREAD, 1, "job");
    return !lab.process;
}

static int tear_down(void **state)
{
    (void)state;
    decode_forget(lab.process);
    live_process_free(lab.process);
    map_clear(&lab.journal.names);
    return 0;
}

static void deliver(struct probe_event event, const void *bytes, size_t size)
{
    struct {
        struct probe_event event;
        char bytes[PROBE_TEXT_SIZE];
    } record = {event};

    record.event.tid = THREAD;
    memcpy(record.bytes, bytes, size);
    assert_int_equal(decode_event(&lab.decoder, lab.process, &record.event), 0);
}

static void peek(unsigned slot, const void *bytes, size_t size)
{
    deliver((struct probe_event){.row = ROW_PEEK, EVENT_OBJECT, (__u32)size, {0, slot}}, bytes,
            size);
    lab.peeked |= EVENT_PEEKED(slot);
}

/* `text` can be NULL. */
static void call(uint16_t kind, struct probe_event event, const char *text)
{
    while (catalogue[event.row].kind != kind)
        event.row++;
    event.flags |= lab.peeked | (text ? EVENT_TEXT : 0);
    lab.peeked = 0;
    deliver(event, text ?: "", strlen(text ?: ""));
}

static void launch_key(uint64_t key)
{
    call(CALL_BINARY_LAUNCH_EX, (struct probe_event){.args = {BINARY, [LAUNCH_KEY] = key}}, NULL);
}

static void only_identifiers_pass_for_names(void **state)
{
    static const char *const others[] = {NULL,          "",   "P", "1st_kernel", "a name",
                                         "caf\xc3\xa9", "a,b"};

    (void)state;
    assert_true(is_identifier("_ZN3add6kernelEv.1") && is_identifier("Add"));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(is_identifier(others[i]));
}

static void a_key_has_a_name_only_if_one_whole_symbol_claims_it(void **state)
{
    static const char texts[] = "\0Add_1\0Mul_2\0Div_2\0Local_3\0Data_4\0Cut_56";
    const unsigned char kernel = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
    const Elf64_Sym symbols[] = {
        {1, kernel},
        {7, kernel},
        {13, kernel},
        {19, ELF64_ST_INFO(STB_LOCAL, STT_FUNC)},
        {27, ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT)},
        {34, kernel},
        {UINT32_MAX, kernel},
    };

    (void)state;
    peek(PEEK_SYMBOLS, symbols, sizeof(symbols));
    peek(PEEK_SYMBOL_NAMES, texts, sizeof(texts) - sizeof("6"));
    call(CALL_BINARY_LOAD, (struct probe_event){.flags = EVENT_RESULT, .args = {BINARY}}, NULL);
    for (uint64_t key = 1; key <= 5; key++)
        launch_key(key);
    assert_logged("Add_1 unnamed unnamed unnamed unnamed");

    call(CALL_BINARY_LOAD, (struct probe_event){.status = 1, .args = {BINARY}}, NULL);
    launch_key(1);
    assert_logged("Add_1");
    call(CALL_BINARY_LOAD, (struct probe_event){.args = {BINARY}}, NULL);
    launch_key(1);
    assert_logged("unnamed");
}

static void only_words_that_can_be_addresses_are_kept(void **state)
{
    const uint64_t words[] = {0, 4096, pack_pair(8, 128), DEVICE, UINT64_MAX, DEVICE, DEVICE + 64};
    const struct probe_event launch = {.status = LAUNCH_HAS_ARGUMENTS};

    (void)state;
    peek(PEEK_ARGUMENTS, words, sizeof(words));
    call(CALL_NAMED_LAUNCH, launch, "Add");
    assert_logged("Add access access");
    call(CALL_NAMED_LAUNCH, launch, "Add");
    call(CALL_NAMED_LAUNCH, launch, "Add");
    assert_logged("Add notice Add");
}

static void an_atb_operator_without_exits_ends_at_once_with_its_workspace(void **state)
{
    (void)state;
    call(CALL_ATB_OPERATOR, (struct probe_event){.flags = EVENT_NO_END, .args = {1, DEVICE, 512}},
         "Linear");
    assert_logged("start alloc free end");
}

/* As on arm64, where the exits of aclnn's and torch_npu's operators are probed. */
static void an_operator_names_launches_only_until_it_or_its_caller_ends(void **state)
{
    const struct probe_event outer = {.args[CONTEXT_ARG] = 0x9000};
    const struct probe_event inner = {.args[CONTEXT_ARG] = 0x8000};

    (void)state;
    call(CALL_ATEN_OPERATOR, outer, "aten");
    call(CALL_ACLNN_NAME, inner, "aclnnAdd");
    call(CALL_ACLNN_OPERATOR, inner, NULL);
    launch_key(1);
    assert_logged("start start aclnnAdd");
    call(CALL_ATEN_OPERATOR,
         (struct probe_event){.flags = EVENT_RESULT, .args[CONTEXT_ARG] = 0x9000}, NULL);
    launch_key(1);
    assert_logged("end end unnamed");
}

static void an_aclnn_operator_that_is_only_announced_still_counts(void **state)
{
    (void)state;
    call(CALL_ACLNN_NAME, (struct probe_event){0}, "aclnnAdd");
    call(CALL_ACLNN_NAME, (struct probe_event){0}, "aclnnMul");
    assert_int_equal(decode_settle(&lab.decoder, lab.process, 0, true), 0);
    assert_logged("start end start end");
}

static void parts_that_were_not_read_are_one_block_and_a_notice(void **state)
{
    (void)state;
    call(CALL_MINDSPORE_ALLOC_PARTS, (struct probe_event){.args = {2 * sizeof(uint64_t)}}, NULL);
    call(CALL_MINDSPORE_ALLOC, (struct probe_event){.args = {1024, [RESULT_ARG] = DEVICE}}, NULL);
    call(CALL_MINDSPORE_FREE, (struct probe_event){.args = {DEVICE + 512}}, NULL);
    call(CALL_MINDSPORE_FREE, (struct probe_event){.args = {DEVICE}}, NULL);
    assert_logged("notice alloc free");
}

static void pieces_that_were_not_read_get_a_notice(void **state)
{
    (void)state;
    call(CALL_MINDSPORE_FREE_PARTS, (struct probe_event){.args = {8, 8, 8}}, NULL);
    assert_logged("notice");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_identifiers_pass_for_names),
        TEST(a_key_has_a_name_only_if_one_whole_symbol_claims_it),
        TEST(only_words_that_can_be_addresses_are_kept),
        TEST(an_atb_operator_without_exits_ends_at_once_with_its_workspace),
        TEST(an_operator_names_launches_only_until_it_or_its_caller_ends),
        TEST(an_aclnn_operator_that_is_only_announced_still_counts),
        TEST(parts_that_were_not_read_are_one_block_and_a_notice),
        TEST(pieces_that_were_not_read_get_a_notice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
