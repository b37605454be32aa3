#include "output/csv_stacks.h"

#include "base/text.h"

#include <inttypes.h>

#define CUT_OFF "[stack cut off]\n"

/* As backtrace_symbols() prints it, which knows nothing of inlining. */
static void write_native_frame(FILE *out, const struct frame *frame, uint64_t address)
{
    const struct symbol *symbol = frame->symbols.count ? array_last(&frame->symbols) : NULL;

    if (frame->module_path) {
        bool named = symbol && symbol->function && !symbol->inlined;

        text_write_csv_part(out, frame->module_path);
        putc('(', out);
        text_write_csv_part(out, named ? symbol->function : "");
        fprintf(out, "+0x%" PRIx64 ") ", named ? symbol->offset : frame->address);
    }
    fprintf(out, "[0x%" PRIx64 "]\n", address);
}

static void write_python_frame(FILE *out, const struct symbol *symbol)
{
    text_write_csv_part(out, symbol->file ?: "?");
    fprintf(out, "(%u): ", symbol->line);
    text_write_csv_part(out, symbol->function ?: "?");
    putc('\n', out);
}

/* Writes up to `depth` frames of one kind. False if there were more. */
static bool write_frames(FILE *out, const struct dictionary *dictionary, uint32_t process,
                         const struct stack *stack, bool python, uint32_t depth)
{
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(dictionary, stack->frames[i]);

        if (frame->python != python)
            continue;
        if (!depth--)
            return false;
        if (python)
            write_python_frame(out, frame->symbols.items);
        else
            write_native_frame(out, frame, dictionary_address_in(dictionary, process, frame));
    }
    return true;
}

static void write_python_field(FILE *out, const struct export_request *request,
                               const struct stack *stack)
{
    if (!request->python_depth || stack->python == PYTHON_LOST)
        return;
    putc('"', out);
    if (stack->python == PYTHON_UNKNOWN || stack->python == PYTHON_ABSENT)
        fputs("NA", out);
    else if (write_frames(out, &request->summary->dictionary, 0, stack, true,
                          request->python_depth) &&
             stack->python == PYTHON_CUT)
        fputs(CUT_OFF, out);
    putc('"', out);
}

static void write_native_field(FILE *out, const struct export_request *request, uint32_t process,
                               const struct stack *stack)
{
    if (!request->c_depth)
        return;
    putc('"', out);
    if (write_frames(out, &request->summary->dictionary, process, stack, false, request->c_depth) &&
        stack->cut)
        fputs(CUT_OFF, out);
    putc('"', out);
}

char *csv_stack_fields(const struct export_request *request, uint32_t process, uint32_t stack_id)
{
    const struct stack *stack = dictionary_stack(&request->summary->dictionary, stack_id);
    char *fields = NULL;
    size_t size;
    FILE *out = open_memstream(&fields, &size);

    if (!out)
        return NULL;
    write_python_field(out, request, stack);
    putc(',', out);
    write_native_field(out, request, process, stack);
    if (!fclose(out))
        return fields;
    free(fields);
    return NULL;
}
