#include "output/stack_columns.h"

#include "base/error.h"

#include <inttypes.h>

#define CUT_OFF "[stack cut off]\n"

/* As backtrace_symbols() prints it, which knows nothing of inlining. */
static void write_native_frame(FILE *out, const struct stack_columns *stacks,
                               const struct frame *frame, uint64_t address)
{
    const struct symbol *symbol = frame->symbols.count ? array_last(&frame->symbols) : NULL;

    if (frame->module_path) {
        bool named = symbol && symbol->function && !symbol->inlined;

        stacks->write_text(out, frame->module_path);
        putc('(', out);
        stacks->write_text(out, named ? symbol->function : "");
        fprintf(out, "+0x%" PRIx64 ") ", named ? symbol->offset : frame->address);
    }
    fprintf(out, "[0x%" PRIx64 "]\n", address);
}

static void write_python_frame(FILE *out, const struct stack_columns *stacks,
                               const struct symbol *symbol)
{
    stacks->write_text(out, symbol->file ?: "?");
    fprintf(out, "(%u): ", symbol->line);
    stacks->write_text(out, symbol->function ?: "?");
    putc('\n', out);
}

static void write_frames(FILE *out, const struct stack_columns *stacks,
                         const struct vendor_row *row, bool python)
{
    const struct dictionary *dictionary = &stacks->request->summary->dictionary;
    const struct stack *stack = dictionary_stack(dictionary, row->stack);
    uint32_t depth = python ? stacks->request->python_depth : stacks->request->c_depth;

    if (python && (stack->python == PYTHON_UNKNOWN || stack->python == PYTHON_ABSENT)) {
        fputs("NA", out);
        return;
    }
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(dictionary, stack->frames[i]);

        if (frame->python != python)
            continue;
        if (!depth--)
            return;
        if (python)
            write_python_frame(out, stacks, frame->symbols.items);
        else
            write_native_frame(out, stacks, frame,
                               dictionary_address_in(dictionary, row->process, frame));
    }
    if (python ? stack->python == PYTHON_CUT : stack->cut)
        fputs(CUT_OFF, out);
}

static int make_cell(char **cell, const struct stack_columns *stacks, const struct vendor_row *row,
                     bool python)
{
    size_t size;

    if (*cell)
        return 0;
    FILE *out = open_memstream(cell, &size);
    if (!out)
        return fail_no_memory();
    write_frames(out, stacks, row, python);
    return fclose(out) ? fail_no_memory() : 0;
}

int stack_columns_of(struct stack_columns *stacks, const struct vendor_row *row,
                     struct stack_cells *cells)
{
    const struct export_request *request = stacks->request;
    const struct stack *stack = dictionary_stack(&request->summary->dictionary, row->stack);

    *cells = (struct stack_cells){0};
    if (!row->stack || (!request->c_depth && !request->python_depth))
        return 0;
    struct stack_cells *kept = map_ensure(&stacks->cells, pack_pair(row->process, row->stack));
    if (!kept ||
        (request->python_depth && stack->python != PYTHON_LOST &&
         make_cell(&kept->python, stacks, row, true)) ||
        (request->c_depth && make_cell(&kept->native, stacks, row, false)))
        return -1;
    *cells = *kept;
    return 0;
}

void stack_columns_free(struct stack_columns *stacks)
{
    struct stack_cells *cells;

    map_for_each (cells, &stacks->cells) {
        free(cells->python);
        free(cells->native);
    }
    map_clear(&stacks->cells);
}
