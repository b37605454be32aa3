/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Programs that each break one rule of Linux 4.19, and one that breaks none. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define PROGRAM(name) SEC("uprobe") int name(void *context __attribute__((unused)))
#define REPEAT(count) _Pragma("unroll") for (int i = 0; i < (count); i++)

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u8[256]);
} table SEC(".maps");

__u64 counter;

static __always_inline __u8 *look_up(void)
{
    __u32 only = 0;

    return bpf_map_lookup_elem(&table, &only);
}

static __noinline int function(void)
{
    return (int)bpf_ktime_get_ns();
}

PROGRAM(keeps_the_rules)
{
    __u8 *bytes = look_up();

    return bytes ? bytes[bpf_ktime_get_ns() % 256] : 0;
}

PROGRAM(spills_an_index)
{
    __u8 *bytes = look_up();
    volatile __u64 index = bpf_ktime_get_ns() % 256;

    return bytes ? bytes[index] : 0;
}

PROGRAM(reads_too_far)
{
    __u8 *bytes = look_up();

    return bytes ? bytes[bpf_ktime_get_ns() % 512] : 0;
}

PROGRAM(trusts_a_look_up)
{
    return *look_up();
}

PROGRAM(loops)
{
    _Pragma("nounroll") for (int i = 0; i < 4; i++) bpf_ktime_get_ns();
    return 0;
}

PROGRAM(is_too_long)
{
    asm volatile(".rept 4095\nr1 = 0\n.endr" ::: "r1");
    return 0;
}

/* Each path has its own sum, and this verifier cannot tell that it does not matter. */
PROGRAM(has_too_many_paths)
{
    __u64 sum = 0;

    REPEAT(7)
    {
        sum *= 2;
        asm volatile("if %1 > 9 goto +1\n%0 += 1" : "+r"(sum) : "r"(bpf_ktime_get_ns()));
    }
    asm volatile(".rept 1024\nr1 = 0\n.endr" ::: "r1");
    return (int)sum;
}

PROGRAM(compares_32_bits)
{
    asm volatile(".8byte 0x0116"); /* if w1 == 0 goto +0 */
    return 0;
}

PROGRAM(calls_a_new_helper)
{
    return (int)bpf_ktime_get_boot_ns();
}

PROGRAM(calls_a_function)
{
    return function();
}

PROGRAM(has_global_data)
{
    return (int)counter;
}

PROGRAM(tests_a_strings_length)
{
    char text[8];

    return bpf_probe_read_str(text, sizeof(text), context) < 0 ? 1 : text[0];
}
