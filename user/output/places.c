#include "output/places.h"

#include "base/text.h"
#include "output/short_name.h"

static const char *const allocator_libraries[] = {
    "libascend_hal", "libruntime", "libascendcl", "libacl_rt", "libc10.", NULL,
};

/* What lies between a PyTorch operator and its allocator. */
static const char *const torch_plumbing[] = {
    "c10::",
    "std::",
    "at::empty",
    "at::_ops::empty",
    "at::_ops::new_empty",
    "at::_ops::resize",
    "at::cpu::empty",
    "at::create_out",
    "at::resize_out",
    "at::detail::empty",
    "at::detail::_empty",
    "at::native::empty",
    "at::native::new_empty",
    "at::native::resize",
    "at::native::_resize",
    "at::native::maybe_resize",
    "at::structured_",
    "at::meta::",
    "at::Tensor::",
    "at::TensorIterator",
    "at::wrapper_",
    "torch::ADInplaceOrView::resize",
    "torch::autograd::VariableType::resize",
    NULL,
};

static const char *const runtime_calls[] = {"acl", "rt", NULL};
static const char *const torch_libraries[] = {"libtorch", NULL};

static bool has_prefix(const char *text, const char *const *prefixes)
{
    for (; text && *prefixes; prefixes++)
        if (!strncmp(text, *prefixes, strlen(*prefixes)))
            return true;
    return false;
}

static bool is_in_library(const struct place *place, const char *const *libraries)
{
    const char *path = place->frame->module_path;

    return path && has_prefix(text_base_name(path), libraries);
}

static bool is_torch_plumbing(const struct place *place)
{
    char name[64];

    /* In a stripped PyTorch the dispatcher's glue has no names, and the operators do. */
    if (!place->symbol->function)
        return is_in_library(place, torch_libraries);
    shorten_function_name(place->symbol->function, name, sizeof(name));
    return has_prefix(name, torch_plumbing);
}

static bool is_allocator(const struct place *place, enum layer layer)
{
    return is_in_library(place, allocator_libraries) ||
           (layer == LAYER_TORCH_CPU && is_torch_plumbing(place));
}

static void find_caller(struct places *places, enum layer layer)
{
    array_for_each (place, &places->list) {
        if (!is_allocator(place, layer)) {
            places->caller = (size_t)(place - places->list.items);
            return;
        }
        if (has_prefix(place->symbol->function, runtime_calls))
            places->entry_call = place->symbol->function;
    }
}

static int add_frame(struct places *places, const struct frame *frame)
{
    static const struct symbol unnamed;

    array_for_each (symbol, &frame->symbols)
        if (array_push(&places->list, (struct place){frame, symbol}))
            return -1;
    return frame->symbols.count ? 0 : array_push(&places->list, (struct place){frame, &unnamed});
}

int places_of(struct places *places, const struct dictionary *dictionary, const struct stack *stack,
              enum layer layer)
{
    *places = (struct places){0};
    for (uint32_t i = 0; i < stack->depth; i++) {
        if (add_frame(places, dictionary_frame(dictionary, stack->frames[i]))) {
            array_free(&places->list);
            return -1;
        }
    }
    find_caller(places, layer);
    return 0;
}
