/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds the message among the arguments of a function that Python calls. */
#pragma once

#include "python_state.bpf.h"

#define TYPE_FLAGS 168
#define TYPE_IS_STRING (1UL << 28)
#define DICT_KEYS 32
/* Enough for the header and the first few entries of a dictionary's keys, in any version. */
#define KEYWORD_WORDS 20
#define WORD_MESSAGE 0x006567617373656dULL /* "message" and its NUL */

/* In every layout of a dictionary, a value follows its key. */
static __noinline __u64 find_message_keyword(const struct python_layout *layout, __u64 keywords)
{
    __u64 keys = read_word(keywords + DICT_KEYS);

    UNROLLED_FOR_PERF
    for (int i = 0; keys && i < KEYWORD_WORDS; i++)
        if (read_word(read_word(keys + i * 8) + layout->ascii_data) == WORD_MESSAGE)
            return read_word(keys + i * 8 + 8);
    return 0;
}

/* Leaves the message in args[0] and how much of it to send in `size`. False if there is none. */
static __always_inline bool find_message(struct probe_event *event, __u64 *size)
{
    const struct python_process *process = find_python(event->pid);
    __u64 tuple = event->args[0], keywords = event->args[1], message = 0;

    if (!process) {
        event->flags |= EVENT_TEXT_UNREAD;
        return false;
    }
    if (read_word(tuple + PY_OBJECT_LENGTH))
        message = read_word(tuple + process->layout.tuple_items);
    else if (keywords)
        message = find_message_keyword(&process->layout, keywords);

    bool is_string =
        message && read_word(read_word(message + PY_OBJECT_TYPE) + TYPE_FLAGS) & TYPE_IS_STRING;
    event->args[0] = is_string ? message : 0;
    if (!is_string)
        return false;
    __u64 whole = object_size(&process->layout, message, false);
    *size = whole < CHUNK ? whole : CHUNK;
    return true;
}
