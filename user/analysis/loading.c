#include "analysis/loading.h"

#include "analysis/owner_rules.h"

static bool is_loader(const struct frame *frame, const struct symbol *symbol)
{
    static const char *const functions[] = {"dlopen", "_dl_init", "setlocale", "PyImport_",
                                            "Py_Initialize"};

    if (frame->python)
        return strstr(symbol->file ?: "", "importlib._bootstrap");
    for (size_t i = 0; symbol->function && i < COUNT_OF(functions); i++)
        if (strstr(symbol->function, functions[i]))
            return true;
    return false;
}

bool stack_loads_code(const struct dictionary *dictionary, uint32_t stack)
{
    const struct stack *frames = dictionary_stack(dictionary, stack);

    for (uint32_t i = 0; i < frames->depth; i++) {
        const struct frame *frame = dictionary_frame(dictionary, frames->frames[i]);

        array_for_each (symbol, &frame->symbols)
            if (is_loader(frame, symbol))
                return true;
    }
    return false;
}

bool stack_builds_model(const struct dictionary *dictionary, uint32_t stack)
{
    return stack_purpose(dictionary, stack).purpose == PURPOSE_WEIGHTS;
}
