#include "import/dump_stacks.h"

#include "base/hash.h"
#include "stack/demangle.h"

#include <xxhash.h>

#define LINE_ENDS "\r\n"
/* As our own export writes them. */
#define CUT_OFF "[stack cut off]"
#define MADE_UP_FRAME "[0x0]"

void dump_stacks_init(struct dump_stacks *stacks, struct definitions *definitions)
{
    *stacks = (struct dump_stacks){definitions, MAP_OF(uint32_t)};
}

void dump_stacks_free(struct dump_stacks *stacks)
{
    map_clear(&stacks->known);
    array_free(&stacks->frames);
}

/* As in /path/a.py(11): <module>. A line of another form is kept whole, as the function. */
static uint32_t python_frame(struct definitions *definitions, char *line)
{
    struct imported_frame frame = {.python = true, .function = line};

    for (char *open = strchr(line, '('); open; open = strchr(open + 1, '(')) {
        char *end;
        long number = strtol(open + 1, &end, 10);

        if (end == open + 1 || strncmp(end, "):", 2))
            continue;
        *open = '\0';
        end = trim(end + 2);
        frame.file = strcmp(line, "?") ? line : NULL;
        frame.function = strcmp(end, "?") ? end : NULL;
        frame.line = number > 0 && number <= INT32_MAX ? (uint32_t)number : 0;
        break;
    }
    return define_frame(definitions, &frame);
}

/* Cuts off a last " [0x...]", and gives its value. */
static bool take_address(char *line, uint64_t *address)
{
    char *open = strrchr(line, '['), *end;

    if (!open || strncasecmp(open, "[0x", 3))
        return false;
    *address = strtoull(open + 1, &end, 16);
    if (strcmp(end, "]"))
        return false;
    *open = '\0';
    return true;
}

/* Cuts off a last "(...)", and gives its inside. A path and a function can both have brackets. */
static char *take_symbol(char *line)
{
    size_t length = strlen(line), depth = 0;

    for (size_t i = length; i-- && line[length - 1] == ')';) {
        depth += line[i] == ')';
        if (line[i] == '(' && !--depth) {
            line[i] = line[length - 1] = '\0';
            return line + i + 1;
        }
    }
    return NULL;
}

/*
 * As in /path/lib.so(name+0x118) [0xf79b279760c8]. The last number differs from run to run, so it
 * is used only if there is no other.
 */
static uint32_t native_frame(struct definitions *definitions, char *line)
{
    struct imported_frame frame = {0};
    char function[1024];

    if (!take_address(line, &frame.address))
        return define_frame(definitions, &(struct imported_frame){.function = line});
    frame.module = line = trim(line);

    char *symbol = take_symbol(line), *plus = symbol ? strrchr(symbol, '+') : NULL;
    uint64_t offset = plus ? strtoull(plus + 1, NULL, 16) : 0;
    if (plus)
        *plus = '\0';
    if (symbol && *symbol) {
        demangle(symbol, function, sizeof(function));
        frame = (struct imported_frame){.module = line, .function = function, .offset = offset};
    } else if (plus) {
        frame.address = offset;
    }
    return define_frame(definitions, &frame);
}

static int add_frames(struct dump_stacks *stacks, char *cell, bool python, bool *cut)
{
    uint32_t *greatest = python ? &stacks->python_depth : &stacks->c_depth, depth = 0;
    char *rest;

    for (char *line = strtok_r(cell, LINE_ENDS, &rest); line;
         line = strtok_r(NULL, LINE_ENDS, &rest)) {
        line = trim(line);
        *cut |= !strcmp(line, CUT_OFF);
        if (*cut || is_absent(line) || !strcasecmp(line, "NA") || !strcmp(line, MADE_UP_FRAME))
            continue;
        if (array_push(&stacks->frames,
                       (python ? python_frame : native_frame)(stacks->definitions, line)))
            return -1;
        depth++;
    }
    *greatest = MAX(*greatest, MIN(depth, MAX_STACK_DEPTH));
    return 0;
}

/* A dump does not say how the two kinds interleave, so the native frames come first. */
static int parse_stack(struct dump_stacks *stacks, char *native, char *python, uint32_t *id)
{
    struct stack_record stack = {0};
    bool python_cut = false;

    stacks->frames.count = 0;
    if (add_frames(stacks, native, false, &stack.cut))
        return -1;
    size_t native_depth = stacks->frames.count;
    if (add_frames(stacks, python, true, &python_cut))
        return -1;
    if (stacks->frames.count > native_depth)
        stack.python = python_cut ? PYTHON_CUT : PYTHON_WHOLE;
    stack.frames = stacks->frames.items;
    stack.depth = (uint32_t)stacks->frames.count;
    *id = define_stack(stacks->definitions, stack);
    return 0;
}

int dump_stack_of_row(struct dump_stacks *stacks, struct dump_row *row, uint32_t *id)
{
    char *native = row->cells[COLUMN_C_STACK], *python = row->cells[COLUMN_PYTHON_STACK];

    *id = 0;
    if (!*native && !*python)
        return 0;
    uint64_t hash = hash_text(native, XXH3_64bits(python, strlen(python)));
    uint32_t *known = map_ensure(&stacks->known, hash);
    if (!known || (!*known && parse_stack(stacks, native, python, known)))
        return -1;
    *id = *known;
    return 0;
}
