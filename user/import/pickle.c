#include "import/pickle.h"

#include "base/error.h"
#include "import/file_kind.h"
#include "import/pickle_opcodes.h"

#include <endian.h>
#include <inttypes.h>

#define OLDEST_PROTOCOL 2
#define NEWEST_PROTOCOL 5
#define NOT_IN_MEMO UINT32_MAX

struct machine {
    struct pickle *pickle;
    FILE *in;
    const char *path;
    uint64_t offset, opcode_offset;
    ARRAY(pickle_ref) stack, memo;
    ARRAY(size_t) marks; /* heights of the stack */
};

static int fail_damaged(const struct machine *machine, const char *fault)
{
    fail("%s is a damaged pickle: at byte %" PRIu64 " it has %s; copy it again", machine->path,
         machine->opcode_offset, fault);
    return -1;
}

static int fail_limit(const struct machine *machine, int limit, const char *what)
{
    return fail("%s has over %d %s, which is more than is read; take a snapshot with a smaller "
                "max_entries",
                machine->path, limit, what);
}

static int read_bytes(struct machine *machine, void *bytes, size_t size)
{
    machine->offset += size;
    if (fread_unlocked(bytes, 1, size, machine->in) == size)
        return 0;
    if (ferror(machine->in))
        return fail_to_read_input(machine->path);
    return fail("%s is a pickle that is cut off; copy it again", machine->path);
}

static int push(struct machine *machine, pickle_ref value)
{
    if (machine->stack.count == PICKLE_MAX_VALUES)
        return fail_limit(machine, PICKLE_MAX_VALUES, "values");
    return array_push(&machine->stack, value);
}

/* A value's memory is attached afterwards, so that a failure here cannot leak it. */
static int add_value(struct machine *machine, enum pickle_type type, uint64_t integer)
{
    if (machine->pickle->values.count == PICKLE_MAX_VALUES)
        return fail_limit(machine, PICKLE_MAX_VALUES, "values");
    return array_push(&machine->pickle->values, (struct pickle_value){type, .integer = integer});
}

static int push_newest(struct machine *machine)
{
    return push(machine, (pickle_ref)machine->pickle->values.count - 1);
}

static int push_value(struct machine *machine, enum pickle_type type, uint64_t integer)
{
    return add_value(machine, type, integer) ?: push_newest(machine);
}

/* What lies under the latest mark is out of reach. */
static int need(const struct machine *machine, size_t count)
{
    size_t floor = machine->marks.count ? *array_last(&machine->marks) : 0;

    return machine->stack.count - floor < count ? fail_damaged(machine, "too few values") : 0;
}

/* Little-endian, in two's complement. */
static struct pickle_value long_value(const uint8_t *bytes, size_t size)
{
    struct pickle_value value = {PICKLE_INTEGER};

    for (size_t i = 0; i < size; i++) {
        if ((i >= sizeof(value.integer) && bytes[i]) || bytes[size - 1] & 0x80)
            return (struct pickle_value){PICKLE_OTHER};
        if (i < sizeof(value.integer))
            value.integer |= (uint64_t)bytes[i] << 8 * i;
    }
    return value;
}

static int read_sized(struct machine *machine, enum pickle_action action, uint64_t size)
{
    if (size > PICKLE_MAX_TEXT)
        return fail_limit(machine, PICKLE_MAX_TEXT, "bytes in one text");
    if (push_value(machine, PICKLE_OTHER, 0))
        return -1;

    struct pickle_value *value = array_last(&machine->pickle->values);
    char *bytes = calloc(1, size + 1);
    if (!bytes)
        return fail_no_memory();
    int result = read_bytes(machine, bytes, size);
    if (action == OP_TEXT) {
        *value = (struct pickle_value){PICKLE_TEXT, .text = bytes};
        return result;
    }
    if (action == OP_LONG)
        *value = long_value((uint8_t *)bytes, size);
    free(bytes);
    return result;
}

static int pop_mark(struct machine *machine, size_t *count)
{
    if (!machine->marks.count)
        return fail_damaged(machine, "no mark to go back to");
    *count = machine->stack.count - machine->marks.items[--machine->marks.count];
    return 0;
}

/* The room is always the next power of two, so it need not be stored. */
static size_t room_for(size_t count)
{
    return count > 1 ? (size_t)2 << (63 - __builtin_clzll(count - 1)) : count;
}

static int move_items(struct machine *machine, struct pickle_value *container, size_t count)
{
    size_t total = container->count + count;

    if (container->type == PICKLE_DICT && count % 2)
        return fail_damaged(machine, "a key without a value");
    if (total > PICKLE_MAX_VALUES)
        return fail_limit(machine, PICKLE_MAX_VALUES, "values");
    if (!count)
        return 0;
    if (total > room_for(container->count)) {
        pickle_ref *items = reallocarray(container->items, room_for(total), sizeof(*items));

        if (!items)
            return fail_no_memory();
        container->items = items;
    }
    machine->stack.count -= count;
    memcpy(container->items + container->count, machine->stack.items + machine->stack.count,
           count * sizeof(pickle_ref));
    container->count = (uint32_t)total;
    return 0;
}

static int fill(struct machine *machine, enum pickle_action action, size_t count)
{
    enum pickle_type type =
        action == OP_NEW_DICT || action == OP_ADD_TO_DICT ? PICKLE_DICT : PICKLE_LIST;
    bool is_new = action == OP_NEW_LIST || action == OP_NEW_DICT;

    if ((count == SINCE_MARK && pop_mark(machine, &count)) || need(machine, count + !is_new))
        return -1;
    if (is_new)
        return add_value(machine, type, 0) ?: move_items(machine, array_last(&machine->pickle->values), count) ?: push_newest(machine);

    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): need() has seen the container
    pickle_ref container = machine->stack.items[machine->stack.count - count - 1];
    if (pickle_at(machine->pickle, container)->type != type)
        return fail_damaged(machine, "items for what cannot hold them");
    return move_items(machine, &machine->pickle->values.items[container], count);
}

/* Picklers number the memo in order, so an index cannot be far ahead. */
static int put(struct machine *machine, uint64_t index)
{
    if (index > machine->offset || index >= PICKLE_MAX_VALUES)
        return fail_damaged(machine, "a memo index out of range");
    if (need(machine, 1))
        return -1;
    while (machine->memo.count <= index)
        if (array_push(&machine->memo, NOT_IN_MEMO))
            return -1;
    machine->memo.items[index] = *array_last(&machine->stack);
    return 0;
}

static int get(struct machine *machine, uint64_t index)
{
    if (index >= machine->memo.count || machine->memo.items[index] == NOT_IN_MEMO)
        return fail_damaged(machine, "a reference to nothing");
    return push(machine, machine->memo.items[index]);
}

static int rearrange_stack(struct machine *machine, enum pickle_action action)
{
    size_t count = 1;

    if (action == OP_MARK && machine->marks.count == PICKLE_MAX_DEPTH)
        return fail_limit(machine, PICKLE_MAX_DEPTH, "levels of nesting");
    if (action == OP_MARK)
        return array_push(&machine->marks, machine->stack.count);
    if (action == OP_POP_MARK ? pop_mark(machine, &count) : need(machine, 1))
        return -1;
    if (action == OP_DUPLICATE)
        return push(machine, *array_last(&machine->stack));
    if (action == OP_STOP)
        machine->pickle->root = *array_last(&machine->stack);
    machine->stack.count -= count;
    return 0;
}

static int perform(struct machine *machine, const struct pickle_opcode *opcode, uint64_t argument)
{
    switch (opcode->action) {
    case OP_REFUSED:
        return fail("%s has the pickle opcode %s at byte %" PRIu64 ", and only plain data is read; "
                    "give a file that _dump_snapshot() wrote",
                    machine->path, opcode->name, machine->opcode_offset);
    case OP_PROTOCOL:
        if (argument >= OLDEST_PROTOCOL && argument <= NEWEST_PROTOCOL)
            return 0;
        return fail(
            "%s is not a pickle of protocol %d to %d; give a file that _dump_snapshot() wrote",
            machine->path, OLDEST_PROTOCOL, NEWEST_PROTOCOL);
    case OP_IGNORED:
        return 0;
    case OP_NONE:
        return push(machine, 0);
    case OP_UNSIGNED:
    case OP_SIGNED:
        return push_value(machine, argument > INT32_MAX ? PICKLE_OTHER : PICKLE_INTEGER, argument);
    case OP_FLOAT:
        return push_value(machine, PICKLE_OTHER, 0);
    case OP_LONG:
    case OP_TEXT:
    case OP_BYTES:
        return read_sized(machine, opcode->action, argument);
    case OP_NEW_LIST:
    case OP_NEW_DICT:
    case OP_ADD_TO_LIST:
    case OP_ADD_TO_DICT:
        return fill(machine, opcode->action, argument);
    case OP_MEMOIZE:
        return put(machine, machine->memo.count);
    case OP_PUT:
        return put(machine, argument);
    case OP_GET:
        return get(machine, argument);
    default:
        return rearrange_stack(machine, opcode->action);
    }
}

static int run(struct machine *machine)
{
    const struct pickle_opcode *opcode;

    do {
        uint64_t argument = 0;
        uint8_t code;

        machine->opcode_offset = machine->offset;
        if (read_bytes(machine, &code, 1))
            return -1;
        opcode = &pickle_opcodes[code];
        if (!opcode->name)
            return fail_damaged(machine, "no known opcode");
        if (read_bytes(machine, &argument, opcode->width) ||
            perform(machine, opcode, opcode->width ? le64toh(argument) : opcode->argument))
            return -1;
    } while (opcode->action != OP_STOP);
    return 0;
}

int pickle_read(struct pickle *pickle, FILE *in, const char *path)
{
    struct machine machine = {pickle, in, path};

    *pickle = (struct pickle){0};
    int result = add_value(&machine, PICKLE_NONE, 0) ?: run(&machine);
    array_free(&machine.stack);
    array_free(&machine.memo);
    array_free(&machine.marks);
    return result;
}
