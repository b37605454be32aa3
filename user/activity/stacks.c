#include "activity/stacks.h"

#include "base/error.h"

/* Each function that was inlined at a place is a frame of its own. */
static size_t count_names(const struct frame *frame)
{
    return MAX(frame->symbols.count, 1);
}

static struct msleaks_frame describe_frame(const struct frame *frame, size_t index)
{
    struct symbol symbol = frame->symbols.count ? frame->symbols.items[index] : (struct symbol){0};

    return (struct msleaks_frame){
        .size = sizeof(struct msleaks_frame),
        .line = symbol.line,
        .function = symbol.function,
        .file = symbol.file,
        .module = frame->module_path,
        .address = frame->address ?: MSLEAKS_UNKNOWN,
        .is_python = frame->python,
        .is_inlined = symbol.inlined,
    };
}

struct msleaks_stack *stack_describe(const struct dictionary *dictionary, uint32_t id)
{
    const struct stack *stack = dictionary_stack(dictionary, id);
    size_t depth = 0;

    for (uint32_t i = 0; i < stack->depth; i++)
        depth += count_names(dictionary_frame(dictionary, stack->frames[i]));
    struct msleaks_stack *out =
        malloc(sizeof(*out) + depth * (sizeof(struct msleaks_frame) + sizeof(void *)));
    if (!out) {
        fail_no_memory();
        return NULL;
    }
    struct msleaks_frame *next = (struct msleaks_frame *)(out + 1);
    const struct msleaks_frame **pointers = (const struct msleaks_frame **)(next + depth);
    *out = (struct msleaks_stack){
        .size = sizeof(*out),
        .depth = (uint32_t)depth,
        .frames = pointers,
        .is_cut = stack->cut || stack->python == PYTHON_CUT || stack->python == PYTHON_LOST,
    };
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(dictionary, stack->frames[i]);

        for (size_t name = 0; name < count_names(frame); name++) {
            *next = describe_frame(frame, name);
            *pointers++ = next++;
        }
    }
    return out;
}

void msleaks_stack_free(struct msleaks_stack *stack)
{
    free(stack);
}
