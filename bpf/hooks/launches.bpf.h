/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The offsets are those of the open sources of CANN's runtime and of ATB. */
#pragma once

#include "../peek.bpf.h"
#include "calls/launches.h"

#include <linux/elf.h>

#define FUNCTION_GUARD_MAGIC 0x46554E43
#define KERNEL_NAME_OFFSET 24
/* Linkers and compilers put the symbol table among the last sections. */
#define SECTIONS_SEARCHED 6

#define ATB_NAME_OFFSET 8
#define ATB_LIST_SIZE 6784
#define ATB_LIST_COUNT_OFFSET 8
#define ATB_LIST_ITEMS_OFFSET 16
#define ATB_LIST_HEAP_OFFSET 6776

struct rt_args_ex {
    __u64 buffer, host_inputs;
    __u32 size, tiling_address_offset, tiling_data_offset;
};

static __noinline int send_launch_arguments(struct probe_event *event, __u32 kind)
{
    struct rt_args_ex args = {event->args[LAUNCH_ARGUMENTS], .size = event->args[LAUNCH_SIZE]};

    switch (kind) {
    case CALL_STUB_LAUNCH:
    case CALL_FUNCTION_LAUNCH:
    case CALL_NAMED_LAUNCH:
        break;
    case CALL_STUB_LAUNCH_EX:
    case CALL_BINARY_LAUNCH_EX:
    case CALL_FUNCTION_LAUNCH_EX:
    case CALL_NAMED_LAUNCH_EX:
    case CALL_THREE_NAMES_LAUNCH_EX:
        bpf_probe_read_user(&args, sizeof(args), (void *)event->args[LAUNCH_ARGUMENTS]);
        break;
    default:
        return 0;
    }
    __u32 size = args.size;
    if (args.tiling_data_offset && args.tiling_data_offset < size)
        size = args.tiling_data_offset;
    if (size < sizeof(__u64))
        return 0;
    event->status = LAUNCH_HAS_ARGUMENTS;
    return send_peek(event, PEEK_ARGUMENTS, args.buffer,
                     size < MAX_LAUNCH_ARGUMENTS_SIZE ? size : MAX_LAUNCH_ARGUMENTS_SIZE);
}

/* The name is read at each launch, so a handle that is used again never has an old one. */
static __always_inline __u64 name_of_function(__u64 handle)
{
    __u64 words[KERNEL_NAME_OFFSET / 8 + 1];

    if (bpf_probe_read_user(words, sizeof(words), (void *)handle)) {
        /* A guard is shorter than a kernel, and can end a mapping. */
        bpf_probe_read_user(words, 2 * sizeof(words[0]), (void *)handle);
    }
    /* Both of libstdc++'s layouts of a string start with the pointer. */
    return words[0] == FUNCTION_GUARD_MAGIC ? read_word(words[1] + KERNEL_NAME_OFFSET)
                                            : words[KERNEL_NAME_OFFSET / 8];
}

/* Gives whether args[0] now points to a name. */
static __always_inline bool prepare_launch(struct probe_event *event, __u32 kind)
{
    __u64 kernel = event->args[LAUNCH_KERNEL];

    if (settings.features & FEATURE_ACCESSES)
        send_launch_arguments(event, kind);
    if (IS_FUNCTION_LAUNCH(kind)) {
        event->args[LAUNCH_FUNCTION] = kernel;
        event->args[LAUNCH_KERNEL] = name_of_function(kernel);
        return true;
    }
    if (kind == CALL_THREE_NAMES_LAUNCH_EX)
        event->args[LAUNCH_KERNEL] = read_word(kernel + 8);
    return kind >= CALL_NAMED_LAUNCH && kind <= CALL_THREE_NAMES_LAUNCH_EX;
}

static __always_inline void send_section(struct probe_event *event, __u32 slot, __u64 image,
                                         __u64 header)
{
    __u64 size = read_word(header + offsetof(Elf64_Shdr, sh_size));

    if (size)
        send_peek(event, slot, image + read_word(header + offsetof(Elf64_Shdr, sh_offset)), size);
}

/* The job can free its image as soon as the call has returned. */
static __noinline int send_symbols(struct probe_event *event, __u64 image)
{
    __u64 sections = image + read_word(image + offsetof(Elf64_Ehdr, e_shoff));
    __u16 count = read_word(image + offsetof(Elf64_Ehdr, e_shnum));
    __u64 table = 0;

    if ((__u32)read_word(image) != (ELFMAG0 | ELFMAG1 << 8 | ELFMAG2 << 16 | ELFMAG3 << 24))
        return 0;
    UNROLLED
    for (int i = 1; i <= SECTIONS_SEARCHED; i++) {
        __u64 header = sections + (count - i) * sizeof(Elf64_Shdr);

        if (!table && i < count &&
            (__u32)read_word(header + offsetof(Elf64_Shdr, sh_type)) == SHT_SYMTAB)
            table = header;
    }
    if (!table)
        return 0;
    __u32 names = read_word(table + offsetof(Elf64_Shdr, sh_link));
    send_section(event, PEEK_SYMBOLS, image, table);
    send_section(event, PEEK_SYMBOL_NAMES, image, sections + names * sizeof(Elf64_Shdr));
    return 0;
}

static __always_inline void send_atb_list(struct probe_event *event, const __u32 slot, __u64 pack)
{
    __u64 list = pack + slot * ATB_LIST_SIZE, count = read_word(list + ATB_LIST_COUNT_OFFSET);

    event->args[slot] = count;
    if (count && count <= ATB_MAX_TENSORS)
        send_peek(event, slot,
                  read_word(list + ATB_LIST_HEAP_OFFSET) ?: list + ATB_LIST_ITEMS_OFFSET,
                  count * sizeof(struct atb_tensor));
}

/* Gives whether args[0] now points to a name. */
static __always_inline bool prepare_other(struct probe_event *event, __u32 kind, __u32 actions)
{
    __u64 first = event->args[0];

    if (!(actions & PROBE_AWAITS))
        event->flags |= EVENT_NO_END;
    switch (kind) {
    case CALL_BINARY_LOAD:
        if (!event->status)
            send_symbols(event, read_word(event->args[1] + 8));
        return false;
    case CALL_FUNCTION_BY_NAME:
        send_peek(event, PEEK_FUNCTION_NAME, event->args[2], 0);
        return false;
    case CALL_ATB_RUNNER:
        send_atb_list(event, PEEK_ATB_INPUTS, first);
        send_atb_list(event, PEEK_ATB_OUTPUTS, first);
        return false;
    case CALL_ATEN_OPERATOR:
        event->args[0] = read_word(first);
        return true;
    case CALL_ATB_OPERATOR:
        event->args[0] = read_word(first + ATB_NAME_OFFSET);
        return true;
    default:
        return kind == CALL_ACLNN_NAME;
    }
}

static __noinline __u32 launches_hook(struct probe_event *event, __u32 kind, __u32 actions)
{
    bool has_name =
        IS_LAUNCH(kind) ? prepare_launch(event, kind) : prepare_other(event, kind, actions);

    return has_name && event->args[0] ? emit_with_name(event, actions) : actions;
}
