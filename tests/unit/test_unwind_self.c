/* Unwinds copies of this program's own stack, and compares with glibc's backtrace(). */
#include "stack/unwind.h"

#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MAX_FRAMES 128

static struct {
    struct probe_stack registers;
    uint8_t bytes[PROBE_MAX_STACK];
} copy;
static void *expected[MAX_FRAMES];
static int expected_count;

static uint64_t frame_addresses[MAX_FRAMES];
static uint32_t frame_count;

struct lookup {
    uint64_t address;
    struct unwind_rule *rule;
};

static int open_module(const struct dl_phdr_info *module)
{
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

    if (!vdso || (const char *)module->dlpi_phdr != (const char *)vdso + vdso->e_phoff)
        return open(module->dlpi_name[0] ? module->dlpi_name : "/proc/self/exe", O_RDONLY);
    size_t size = vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr);
    int fd = memfd_create("vdso", 0);
    assert_int_equal(write(fd, vdso, size), size);
    return fd;
}

static int look_in_module(struct dl_phdr_info *module, size_t size, void *context)
{
    struct lookup *lookup = context;
    uint64_t address = lookup->address - module->dlpi_addr;

    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_memsz)
            continue;
        int fd = open_module(module);
        struct elf_file *file = elf_file_open(fd);
        assert_non_null(file);
        unwind_rule_at(file, address, lookup->rule);
        elf_file_close(file);
        close(fd);
        return 1;
    }
    return 0;
}

static bool find_place(void *context, uint64_t pc, bool is_return_address, struct code_place *place)
{
    struct lookup lookup = {pc - is_return_address, &place->rule};

    (void)context;
    assert_true(frame_count < MAX_FRAMES);
    frame_addresses[frame_count] = pc;
    place->frame = frame_count++;
    return dl_iterate_phdr(look_in_module, &lookup);
}

static struct probe_stack registers_of(const mcontext_t *machine)
{
#ifdef __aarch64__
    return (struct probe_stack){
        .pc = machine->pc, .sp = machine->sp, .fp = machine->regs[29], .base = machine->regs[19]};
#else
    return (struct probe_stack){.pc = machine->gregs[REG_RIP],
                                .sp = machine->gregs[REG_RSP],
                                .fp = machine->gregs[REG_RBP],
                                .base = machine->gregs[REG_RBX]};
#endif
}

/* The kernel makes the copy: it stops at the stack's end, and sanitizers do not watch it. */
static __attribute__((noinline)) void take_sample(void)
{
    int memory = open("/proc/self/mem", O_RDONLY);
    ucontext_t context;

    getcontext(&context);
    copy.registers = registers_of(&context.uc_mcontext);
    copy.registers.start = copy.registers.sp;
    ssize_t size = pread(memory, copy.bytes, sizeof(copy.bytes), (off_t)copy.registers.sp);
    copy.registers.size = (uint64_t)MAX(size, 0);
    expected_count = backtrace(expected, MAX_FRAMES);
    close(memory);
}

/* Frames are matched from the outside, as the two start at different places in take_sample. */
static void assert_sample_unwinds(uint32_t least_depth)
{
    struct unwound_stack result;

    frame_count = 0;
    unwind_stack(&copy.registers, false, find_place, NULL, &result);
    assert_false(result.cut);
    assert_in_range(result.depth, least_depth, expected_count);
    assert_in_range(expected_count - result.depth, 0, 1); /* a sanitizer wraps backtrace() */
    for (uint32_t i = 1; i < result.depth; i++)
        assert_int_equal(frame_addresses[result.frames[result.depth - i]],
                         (uintptr_t)expected[expected_count - i]);

    copy.registers.size = result.top - copy.registers.start;
    frame_count = 0;
    unwind_stack(&copy.registers, false, find_place, NULL, &result);
    assert_false(result.cut);
}

static __attribute__((noinline)) void descend(int depth, void (*bottom)(void))
{
    _Alignas(64) volatile char aligned[64];
    volatile char *sized = __builtin_alloca(depth + 1);

    sized[0] = aligned[0] = 1;
    if (depth)
        descend(depth - 1, bottom);
    else
        bottom();
    aligned[1] = sized[0];
}

static int sample_and_compare(const void *left, const void *right)
{
    descend(10, take_sample);
    return *(const char *)left - *(const char *)right;
}

static void *sample_through_libc(void *unused)
{
    char letters[] = {'b', 'a'};

    qsort(letters, sizeof(letters), 1, sample_and_compare);
    return unused;
}

static void unwinds_the_main_thread(void **state)
{
    sample_through_libc(state);
    assert_sample_unwinds(15);
}

static void unwinds_another_thread(void **state)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, sample_through_libc, state), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_sample_unwinds(15);
}

static void on_signal(int number)
{
    (void)number;
    descend(3, take_sample);
}

static void interrupt(void)
{
    raise(SIGUSR1);
}

static void unwinds_through_a_signal(void **state)
{
    const struct sigaction action = {.sa_handler = on_signal};

    (void)state;
    assert_int_equal(sigaction(SIGUSR1, &action, NULL), 0);
    descend(10, interrupt);
    assert_sample_unwinds(18);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unwinds_the_main_thread),
        cmocka_unit_test(unwinds_another_thread),
        cmocka_unit_test(unwinds_through_a_signal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
