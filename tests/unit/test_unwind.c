/* Made-up stacks through the labelled code of both architectures. */
#include "elf_fixture.h"
#include "stack/stack_shape.h"

#include <stdlib.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define X86 "code-x86_64.so"
#define ARM "code-aarch64.so"
#define STACK_WORDS 2048
#define CODE_END 0x100000
#define NOT_CODE 0x7fffffffe000
/* The address of a word of the stack. */
#define WORD(index) (0x7000000000 + 8 * (uint64_t)(index))

static const char *fixture_name;
static struct {
    struct probe_stack registers;
    __u64 words[STACK_WORDS];
} stack;
static struct unwound_stack result;

static uint64_t at(const char *label)
{
    return elf_fixture_label(fixture_name, label).address;
}

/* A frame's number is the address that it was looked up by. */
static bool find_place(void *file, uint64_t pc, bool is_return_address, struct code_place *place)
{
    place->frame = (uint32_t)(pc - is_return_address);
    unwind_rule_at(file, place->frame, &place->rule);
    return pc < CODE_END;
}

static void begin(const char *name, const char *label)
{
    fixture_name = name;
    memset(&stack, 0, sizeof(stack));
    stack.registers = (struct probe_stack){
        .pc = at(label), .sp = WORD(0), .start = WORD(0), .size = sizeof(stack.words)};
}

static void assert_same_frames(const struct probe_stack *copy, bool from_caller, void *file)
{
    struct unwound_stack again;

    unwind_stack(copy, from_caller, find_place, file, &again);
    assert_false(again.cut);
    assert_int_equal(again.depth, result.depth);
    assert_memory_equal(again.frames, result.frames, result.depth * sizeof(*result.frames));
}

/* A change that leaves the name as it was must leave the frames too. */
static void assert_name_stands_for_frames(bool from_caller, void *file)
{
    static struct {
        struct probe_stack registers;
        uint8_t bytes[PROBE_MAX_STACK];
    } rebuilt;
    struct probe_stack *copy = &stack.registers;
    struct stack_shape shape;

    if (!stack_shape_from(&result.evidence, &shape))
        return;
    struct stack_words *words = stack_words_keep(copy, &result.evidence);
    stack_words_restore(words, &rebuilt.registers);
    free(words);
    assert_same_frames(&rebuilt.registers, from_caller, file);

    uint64_t name = stack_shape_name(&shape, 0, copy);
    __u64 *registers[] = {&copy->fp, &copy->base, &copy->link};
    size_t word_count = (result.top - copy->start) / 8, unnamed = 0;
    for (size_t i = 0; i < word_count + COUNT_OF(registers); i++) {
        __u64 *word = i < word_count ? &stack.words[i] : registers[i - word_count];
        *word ^= 0x5555;
        if (stack_shape_name(&shape, 0, copy) == name) {
            assert_same_frames(copy, from_caller, file);
            unnamed++;
        }
        *word ^= 0x5555;
    }
    assert_int_equal(word_count + COUNT_OF(registers) - unnamed,
                     result.evidence.count + __builtin_popcount(result.evidence.registers));
}

static void unwind(bool from_caller)
{
    struct elf_fixture fixture = elf_fixture_open(fixture_name);

    unwind_stack(&stack.registers, from_caller, find_place, fixture.file, &result);
    assert_name_stands_for_frames(from_caller, fixture.file);
    elf_fixture_close(&fixture);
}

#define assert_frames(...)                                                                         \
    do {                                                                                           \
        const uint64_t expected[] = {__VA_ARGS__};                                                 \
        assert_int_equal(result.depth, COUNT_OF(expected));                                        \
        for (size_t i = 0; i < COUNT_OF(expected); i++)                                            \
            assert_int_equal(result.frames[i], expected[i]);                                       \
    } while (0)

static void assert_cut(uint32_t depth, bool ran_out)
{
    unwind(false);
    assert_true(result.cut);
    assert_int_equal(result.depth, depth);
    assert_int_equal(result.ran_out, ran_out);
}

static void follows_each_kind_of_frame(void **state)
{
    (void)state;
    begin(X86, "framed.body");
    stack.registers.fp = WORD(2);
    stack.registers.base = WORD(10);
    stack.words[2] = WORD(20);
    stack.words[3] = at("resolver.return");
    stack.words[11] = at("realigned.return");
    stack.words[19] = WORD(30);
    stack.words[29] = at("outermost.return");
    unwind(false);
    assert_frames(at("framed.body"), at("resolver.return") - 1, at("realigned.return") - 1,
                  at("outermost.return") - 1);
    assert_false(result.cut);
    assert_int_equal(result.top, WORD(30));
    assert_true(result.evidence.is_complete);

    stack.registers.size = result.top - WORD(0);
    unwind(false);
    assert_false(result.cut);
    stack.registers.size--;
    assert_cut(3, true);
}

static void knows_both_halves_of_a_plt_entry(void **state)
{
    static const char *const labels[] = {"linkage", "linkage.pushed"};

    (void)state;
    for (size_t pushed = 0; pushed < COUNT_OF(labels); pushed++) {
        begin(X86, labels[pushed]);
        stack.words[pushed] = at("outermost.return");
        unwind(false);
        assert_frames(at(labels[pushed]), at("outermost.return") - 1);
    }
}

static void starts_in_the_caller(void **state)
{
    (void)state;
    begin(X86, "framed.return");
    stack.registers.probe_pc = at("guarded.entry");
    stack.registers.fp = WORD(0);
    stack.words[1] = at("outermost.return");
    unwind(true);
    assert_frames(at("guarded.entry"), at("framed.return") - 1, at("outermost.return") - 1);
    assert_false(result.cut);
}

static void puts_back_what_a_return_probe_replaced(void **state)
{
    (void)state;
    begin(X86, "guarded.body");
    stack.words[1] = NOT_CODE;
    stack.registers.returns[0] = (struct probe_return){WORD(3), at("framed.return")};
    assert_cut(1, false);
    stack.registers.returns[2] = (struct probe_return){WORD(2), at("outermost.return")};
    unwind(false);
    assert_frames(at("guarded.body"), at("outermost.return") - 1);
    assert_false(result.cut);
}

static void never_guesses(void **state)
{
    (void)state;
    begin(X86, "guarded");
    assert_cut(1, false);
    stack.words[0] = at("undescribed.return");
    stack.words[1] = at("outermost.return");
    assert_cut(2, false);
    stack.registers.pc = NOT_CODE;
    assert_cut(0, false);
}

static void stops_without_progress_and_at_the_limit(void **state)
{
    (void)state;
    begin(X86, "framed.body");
    stack.registers.fp = stack.words[0] = WORD(0);
    stack.words[1] = at("framed.return");
    assert_cut(2, false);
    for (size_t i = 0; i < STACK_WORDS; i += 2) {
        stack.words[i] = WORD(i + 2);
        stack.words[i + 1] = stack.words[1];
    }
    assert_cut(UNWIND_MAX_DEPTH, false);
}

static void uses_the_link_register_only_at_the_top(void **state)
{
    (void)state;
    begin(ARM, "leaf");
    stack.registers.link = at("signing.return");
    stack.words[1] = at("outermost.return");
    unwind(false);
    assert_frames(at("leaf"), at("signing.return") - 1, at("outermost.return") - 1);
    assert_false(result.cut);
    assert_int_equal(result.top, WORD(4));
    stack.registers.link = at("leaf.exit0");
    assert_cut(2, false);
}

static void crosses_an_arm64_signal_frame(void **state)
{
    /* After siginfo (128 bytes), the start of ucontext (176) and the fault address (8). */
    __u64 *saved = &stack.words[39];

    (void)state;
    begin(ARM, "leaf");
    stack.registers.link = at("trampoline");
    saved[30] = at("signing.return");
    saved[31] = WORD(600);
    saved[32] = at("chain");
    stack.words[601] = at("outermost.return");
    unwind(false);
    assert_frames(at("leaf"), at("trampoline"), at("chain"), at("signing.return") - 1,
                  at("outermost.return") - 1);
    assert_false(result.cut);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_each_kind_of_frame),
        cmocka_unit_test(knows_both_halves_of_a_plt_entry),
        cmocka_unit_test(starts_in_the_caller),
        cmocka_unit_test(puts_back_what_a_return_probe_replaced),
        cmocka_unit_test(never_guesses),
        cmocka_unit_test(stops_without_progress_and_at_the_limit),
        cmocka_unit_test(uses_the_link_register_only_at_the_top),
        cmocka_unit_test(crosses_an_arm64_signal_frame),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
